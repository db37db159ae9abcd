/** Above each cell that fed a monitor, what it added and whether its inputs drifted. Badges are never saved in the notebook. */

import type { NotebookPanel } from "@jupyterlab/notebook";

import { el, titled } from "../shared/dom";
import type { Link } from "./link";
import { headline, type Badge } from "./protocol";
import type { Workspace } from "./workspace";

function drawBadge(
  { model, inputs, gains, drift }: Badge,
  criterion: string,
  namesModel: boolean,
): HTMLElement[] {
  const text = `${gains[headline(gains, criterion)]?.text ?? ""}, ${inputs}`;
  const all = `${model}: ${gains.map((gain) => gain.text).join(", ")}`;
  const name = namesModel ? `${model}: ` : "";
  const alarm = drift && titled(el("span", "dxnb-drift-badge", `▲ ${name}${drift.text}`), drift.detail);
  return [...(alarm ? [alarm] : []), titled(el("span", "dxnb-badge", name + text), all)];
}

export function showBadges(panel: NotebookPanel, link: Link, workspace: Workspace): void {
  const drawn = new WeakMap<Element, string>();
  const draw = (): void => {
    if (panel.isDisposed) return;
    const { showBadges: isOn, criterion } = workspace.settings;
    const byCell = new Map(Object.entries((isOn ? link.state?.badges : null) ?? {}));
    const namesModel = new Set([...byCell.values()].flat().map(({ model }) => model)).size > 1;
    for (const cell of panel.content.widgets) {
      const badges = byCell.get(cell.model.id) ?? [];
      // A cell that is out of sight has no header yet.
      const header = cell.node.querySelector(".jp-Cell-header");
      const key = badges.length ? JSON.stringify([badges, criterion, namesModel]) : "";
      if (!header || (drawn.get(header) ?? "") === key) continue;
      drawn.set(header, key);
      header.querySelector(".dxnb-badges")?.remove();
      if (key)
        header.append(
          el("div", "dxnb-badges", ...badges.flatMap((badge) => drawBadge(badge, criterion, namesModel))),
        );
    }
  };
  link.changed.connect(draw, panel);
  workspace.changed.connect(draw, panel);
  panel.content.cellInViewportChanged.connect(draw);
  // Moving a cell makes a new widget for it.
  panel.content.modelContentChanged.connect(() => requestAnimationFrame(draw));
}
