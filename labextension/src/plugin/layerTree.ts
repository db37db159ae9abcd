/** A monitor's layers as a tree of their nesting, with the least covered first. */

import { rows } from "../shared/binary";
import { button, el, keyed, titled } from "../shared/dom";
import { percent, plural } from "../shared/words";
import type { Monitor } from "./protocol";

const AT_FIRST = 12;

/** The branches that the user has closed, and those that they asked to see whole. */
export interface Paths {
  folded: Set<string>;
  unabridged: Set<string>;
}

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

/** The paths are kept up to date. */
export function drawLayers(monitor: Monitor, column: number, { folded, unabridged }: Paths): HTMLElement[] {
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

  function sorted({ children, path }: Branch): HTMLElement[] {
    const all = [...children.values()].sort((a, b) => rank(a) - rank(b) || 0);
    if (all.length <= AT_FIRST || unabridged.has(path)) return all.map(draw);
    const more = button(`Show ${all.length - AT_FIRST} more`, () => {
      unabridged.add(path);
      more.closest<HTMLElement>(".dxnb-tree")?.focus();
      more.replaceWith(...all.slice(AT_FIRST).map(draw));
    });
    return [...all.slice(0, AT_FIRST).map(draw), keyed(more, `${monitor.id} more ${path}`)];
  }

  return sorted(treeOf(monitor, column));
}
