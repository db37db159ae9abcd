/** One problem: what is wrong, the inputs that show it, what to do, and the views that look closer. */

import { Copier } from "../shared/copier";
import { button, el, setText, titled } from "../shared/dom";
import { drawRows } from "./rows";
import type { Command, Problem, ViewName } from "./scene";

const SEVERITIES = { serious: "▲ Serious", notable: "● Notable" };
const VIEWS: Record<ViewName, [string, string]> = {
  coverage: ["Open the coverage view", "Which neurons these inputs reach"],
  stepper: ["Open the stepper", "Change these inputs step by step, until the model is wrong"],
  inspector: ["Open the inspector", "Which neurons are to blame, and where they look"],
};

export class ProblemCard {
  readonly element: HTMLElement;
  /** For the view that it opens, or the error. */
  readonly slot = el("div");
  private readonly buttons = el("span", "dxnb-actions");
  private readonly status = Object.assign(el("small"), { role: "status" });

  constructor(
    private readonly problem: Problem,
    private readonly ask: (command: Command) => void,
  ) {
    const { severity, title, summary, advice, details, rows, code, name } = problem;
    const copier = new Copier();
    copier.set(code);
    copier.button.title = "The dxnb call that looks into it further";
    const lines = [...details, `To let it pass in a test: report.check(accept=${JSON.stringify(name)})`];
    this.element = el(
      "section",
      "dxnb-problem",
      el("div", "dxnb-problem-title", el("span", "dxnb-severity", SEVERITIES[severity]), el("b", "", title)),
      el("p", "", summary),
      ...drawRows(rows),
      el("p", "", el("b", "", "What to do: "), advice),
      el("div", "dxnb-actions", this.buttons, copier.button, copier.status, this.status),
      copier.code,
      el("details", "", el("summary", "", "Details"), ...lines.map((line) => el("div", "dxnb-hint", line))),
      this.slot,
    );
    this.element.ariaLabel = title;
    this.element.dataset.severity = severity;
  }

  update(views: ViewName[], canOpen: boolean, isOpening: boolean): void {
    if (views.length && !this.buttons.children.length)
      this.buttons.append(...views.map((view, at) => this.opener(view, at === 0)));
    this.buttons.hidden = !views.length;
    for (const opener of this.buttons.children) opener.ariaDisabled = String(!canOpen);
    setText(this.status, isOpening ? "Opening…" : "");
  }

  private opener(view: ViewName, isBest: boolean): HTMLElement {
    const open = (): void => {
      this.ask({ command: "open", problem: this.problem.id, view });
    };
    return titled(button(VIEWS[view][0], open, isBest ? "dxnb-primary" : ""), VIEWS[view][1]);
  }
}
