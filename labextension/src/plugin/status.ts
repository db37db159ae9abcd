/** The status bar's item: the total of the monitor that was fed last. */

import { Widget } from "@lumino/widgets";

import { button, setText } from "../shared/dom";
import { plural } from "../shared/words";
import { headline } from "./protocol";
import type { Workspace } from "./workspace";

export class StatusItem extends Widget {
  private readonly button: HTMLButtonElement;

  constructor(
    private readonly workspace: Workspace,
    showSidebar: () => void,
  ) {
    super();
    this.button = button("", showSidebar, "dxnb-status-item");
    this.node.append(this.button);
    workspace.changed.connect(() => {
      this.draw();
    }, this);
    this.draw();
  }

  get isActive(): boolean {
    return this.workspace.settings.showStatus && this.button.textContent !== "";
  }

  private draw(): void {
    const { link, settings } = this.workspace;
    const { monitors = [], models = [] } = link?.state ?? {};
    const monitor = monitors.find(({ id }) => id === link?.latest) ?? monitors[0];
    if (!monitor) {
      setText(this.button, "");
      return;
    }
    const figures = monitor.criteria.map(({ label }, at) => `${label} ${monitor.figures[at] ?? ""}`);
    const model = models.find(({ id }) => id === monitor.model);
    const name = model ? model.expression || model.name : "";
    const total = `${figures[headline(monitor.criteria, settings.criterion)] ?? ""}, ${plural(monitor.inputs, "input")}`;
    const text = monitor.drift?.drifted ? `▲ Drifted, ${total}` : total;
    setText(this.button, monitors.length > 1 ? `${name}: ${text}` : text);
    this.button.title = `Coverage of ${name}: ${figures.join(", ")}`;
  }
}
