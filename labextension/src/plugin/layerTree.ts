/** A monitor's layers as a tree of their nesting, with the least covered first. */

import { rows } from "../shared/binary";
import { el, keyed, titled } from "../shared/dom";
import { percent, plural } from "../shared/words";
import type { Monitor } from "./protocol";

interface Branch {
  name: string;
  path: string;
  hits: number;
  neurons: number;
  isUnreachable: boolean;
  children: Map<string, Branch>;
}

function newBranch(name: string, path: string): Branch {
  return { name, path, hits: 0, neurons: 0, isUnreachable: true, children: new Map() };
}

function treeOf(monitor: Monitor, column: number): Branch {
  const [root, table] = [newBranch("", ""), rows(monitor.hits, 1 + monitor.criteria.length)];
  const unreachable = new Set(monitor.criteria[column]?.unreachable);
  monitor.layers.forEach((key, at) => {
    let branch = root;
    for (const name of key.split("/")) {
      const child = branch.children.get(name) ?? newBranch(name, `${branch.path}/${name}`);
      branch.children.set(name, child);
      child.neurons += table[at]?.[0] ?? 0;
      child.hits += table[at]?.[column + 1] ?? 0;
      child.isUnreachable &&= unreachable.has(key);
      branch = child;
    }
  });
  return root;
}

/** `folded` holds the paths that the user has closed, and is kept up to date. */
export function drawLayers(monitor: Monitor, column: number, folded: Set<string>): HTMLElement[] {
  const slots = monitor.criteria[column]?.slots ?? 1;
  // Nothing can be done for an unreachable layer, so it goes last.
  const rank = (branch: Branch): number => (branch.isUnreachable ? Infinity : branch.hits / branch.neurons);

  function draw(branch: Branch): HTMLElement {
    const [bar, total] = [el("span"), branch.neurons * slots];
    bar.style.width = `${(100 * branch.hits) / total}%`;
    const figure = el("span", "dxnb-tree-figure", branch.isUnreachable ? "n/a" : percent(branch.hits, total));
    const parts = [el("span", "dxnb-tree-name", branch.name), el("span", "dxnb-bar", bar), figure];
    const about = `${branch.path.slice(1)}: ${plural(branch.neurons, "neuron")}${branch.isUnreachable ? ", unreachable" : ""}`;
    if (!branch.children.size) return titled(el("div", "dxnb-tree-row", ...parts), about);
    const summary = keyed(
      titled(el("summary", "dxnb-tree-row", ...parts), about),
      `${monitor.id} ${branch.path}`,
    );
    const details = Object.assign(el("details", "", summary, ...sorted(branch)), {
      open: !folded.has(branch.path),
    });
    summary.addEventListener("click", () =>
      details.open ? folded.add(branch.path) : folded.delete(branch.path),
    );
    return details;
  }

  function sorted({ children }: Branch): HTMLElement[] {
    return [...children.values()].sort((a, b) => rank(a) - rank(b) || 0).map(draw);
  }

  return sorted(treeOf(monitor, column));
}
