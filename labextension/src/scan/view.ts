/** The whole view of a scan. It knows nothing of kernels or widgets: it is given a scene, and reports clicks. */

import { Deck } from "../shared/deck";
import { el, keepPlainKeys, setText } from "../shared/dom";
import { Story } from "../shared/parts";
import { KERNEL_GONE } from "../shared/widget";
import { ProblemCard } from "./card";
import { drawRows } from "./rows";
import type { Command, Outcome, Problem, Scene } from "./scene";

const SIGNS = { serious: "▲", unsure: "?", notable: "✓", sound: "✓" };

class Outcomes {
  private readonly summary = el("summary");
  private readonly list = el("div", "dxnb-answers");
  readonly element = el("details", "dxnb-outcomes", this.summary, this.list);

  constructor(private readonly heading: string) {}

  update(outcomes: Outcome[]): void {
    this.element.hidden = !outcomes.length;
    setText(this.summary, `${this.heading} (${outcomes.length})`);
    if (this.list.children.length !== 2 * outcomes.length)
      this.list.replaceChildren(
        ...outcomes.flatMap(([asked, told]) => [el("div", "", asked), el("div", "dxnb-hint", told)]),
      );
  }
}

export class ScanView {
  readonly element: HTMLElement;
  private readonly title = el("b");
  private readonly status = el("span", "dxnb-status");
  private readonly story = new Story();
  private readonly progress = Object.assign(el("progress"), { ariaLabel: "Checks done" });
  private readonly performance = el("p");
  private readonly mistakes = el("div");
  private readonly sound = new Outcomes("Found sound");
  private readonly skipped = new Outcomes("Not checked");
  private readonly notes = el("small", "dxnb-footer");
  private readonly cards: Deck<Problem, ProblemCard>;
  private asked: number | null = null;

  /** `opened` holds the view that a card has opened. */
  constructor(
    ask: (command: Command) => void = () => undefined,
    private readonly opened = el("div"),
  ) {
    const open = (command: Command): void => {
      this.asked = command.problem;
      ask(command);
    };
    this.cards = new Deck((problem) => new ProblemCard(problem, open));
    this.element = el(
      "div",
      "dxnb-view dxnb-scan",
      el("div", "dxnb-header", this.title, this.status),
      this.story.element,
      this.progress,
      this.story.error,
      this.cards.element,
      el("section", "dxnb-as-they-are", this.performance, this.mistakes),
      this.sound.element,
      this.skipped.element,
      this.notes,
    );
    keepPlainKeys(this.element);
  }

  update(scene: Scene | null, error = "", isBusy = false, hasKernel = true): void {
    const progress = hasKernel ? scene?.progress : null;
    const doing = progress ? `● Check ${progress.done + 1} of ${progress.total}` : "";
    setText(this.status, hasKernel ? doing : KERNEL_GONE);
    this.status.dataset.status = hasKernel ? "" : "detached";
    setText(this.story.error, isBusy ? "" : error);
    if (!scene) return;
    setText(this.title, scene.title);
    this.element.dataset.level = progress ? "unsure" : scene.level;
    this.story.tell(
      progress
        ? { headline: "Scanning.", sentence: progress.question }
        : { headline: `${SIGNS[scene.level]} ${scene.headline}`, sentence: scene.sentence },
    );
    Object.assign(this.progress, {
      hidden: !progress,
      max: progress?.total ?? 1,
      value: progress?.done ?? 0,
    });
    this.cards.update(scene.problems, (card, { id }) => {
      card.update(scene.views?.[id] ?? [], hasKernel && !isBusy, isBusy && id === this.asked);
      if (id === scene.openedFrom && this.opened.parentElement !== card.slot)
        card.slot.append(this.story.error, this.opened);
    });
    setText(this.performance, scene.performance);
    if (!this.mistakes.children.length) this.mistakes.append(...drawRows(scene.mistakes));
    this.sound.update(scene.sound);
    this.skipped.update(scene.skipped);
    setText(this.notes, scene.notes.join(" "));
  }
}
