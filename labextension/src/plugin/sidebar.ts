/** The sidebar. It follows the active notebook. */

import type { Message } from "@lumino/messaging";
import { Widget } from "@lumino/widgets";

import { Deck } from "../shared/deck";
import { button, el, setText } from "../shared/dom";
import { insertCell } from "./cells";
import { ModelCard, ResultCard, type Act } from "./cards";
import { icon } from "./icon";
import { noticeOf, REMEDIES, type Notice } from "./notice";
import type { Model, Result } from "./protocol";
import type { Workspace } from "./workspace";

export class Sidebar extends Widget {
  private readonly notebook = el("b");
  private readonly state = Object.assign(el("span", "dxnb-status"), { role: "status" });
  private readonly notice = el("p", "dxnb-notice");
  private readonly remedy: HTMLButtonElement;
  private readonly said = Object.assign(el("span"), { role: "status" });
  private readonly code = el("pre", "dxnb-code");
  private readonly insert: HTMLButtonElement;
  private readonly answer: HTMLElement;
  private readonly models: Deck<Model, ModelCard>;
  private readonly results: Deck<Result, ResultCard>;
  private readonly sections: [HTMLElement, HTMLElement];

  constructor(
    private readonly workspace: Workspace,
    act: Act,
    remedy: (remedy: NonNullable<Notice["remedy"]>) => void,
  ) {
    super();
    this.id = "dxnb-sidebar";
    Object.assign(this.title, { icon, caption: "dxnb: model coverage" });
    Object.assign(this.node, { role: "region", ariaLabel: "dxnb", tabIndex: -1 });
    this.addClass("dxnb-view");
    this.addClass("dxnb-sidebar");
    const redraw = (): void => {
      this.update();
    };
    this.models = new Deck((model) => new ModelCard(model, act, redraw));
    this.results = new Deck((result) => new ResultCard(result, act));
    this.remedy = button(
      "",
      () => {
        const wanted = noticeOf(workspace.link).remedy;
        if (wanted) remedy(wanted);
      },
      "dxnb-primary",
    );
    this.insert = button("Insert as a cell", () => {
      this.settle(true);
    });
    const dismiss = button("Dismiss", () => {
      this.settle(false);
    });
    this.answer = el(
      "div",
      "dxnb-answer",
      this.said,
      this.code,
      el("div", "dxnb-line", this.insert, dismiss),
    );
    this.sections = [
      el("section", "", el("h3", "", "Models"), this.models.element),
      el("section", "", el("h3", "", "Results"), this.results.element),
    ];
    const body = el("div", "dxnb-sidebar-body", this.notice, this.remedy, ...this.sections);
    this.node.append(el("div", "dxnb-header", this.notebook, this.state), body, this.answer);
    workspace.changed.connect(redraw, this);
  }

  protected override onAfterShow(): void {
    this.update();
  }

  protected override onResize(): void {
    this.update();
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onUpdateRequest(message: Message): void {
    super.onUpdateRequest(message);
    if (!this.isVisible) return;
    const { link, notebook, settings } = this.workspace;
    const [notice, answer] = [noticeOf(link), link?.answer];
    const { models = [], monitors = [], results = [] } = link?.state ?? {};
    setText(this.notebook, notebook?.title.label ?? "dxnb");
    setText(this.state, notice.state);
    setText(this.notice, notice.text);
    setText(this.remedy, notice.remedy ? REMEDIES[notice.remedy] : "");
    this.notice.hidden = !notice.text;
    this.remedy.hidden = !notice.remedy;

    this.answer.hidden = !answer;
    this.answer.dataset.outcome = answer?.outcome ?? "";
    setText(this.said, answer?.text ?? "");
    setText(this.code, answer?.code ?? "");
    this.code.hidden = this.insert.hidden = !answer?.code;

    [this.sections[0].hidden, this.sections[1].hidden] = [!models.length, !results.length];
    const of = (model: Model): typeof monitors => monitors.filter((monitor) => monitor.model === model.id);
    this.models.update(models, (card, model) => {
      card.update(model, of(model), settings.criterion);
    });
    this.results.update(results, (card, result) => {
      card.update(result);
    });
  }

  private settle(inserts: boolean): void {
    const { link, notebook } = this.workspace;
    if (!link?.answer || !notebook) return;
    if (inserts) insertCell(notebook, link.answer.code);
    else this.node.focus();
    link.answer = null;
    this.update();
  }
}
