/** Whether the inputs are like the training inputs: the verdict, the oddest of them, and the calls so far. */

import { el, setText, titled } from "../shared/dom";
import { drawCard } from "../shared/gallery";
import { Section } from "../shared/parts";
import type { Drift } from "./scene";
import { drawTrend } from "./trend";

const CHART_HEIGHT = 92;

function drawLayer({ key, share, text }: Drift["layers"][number]): HTMLElement {
  const bar = el("span");
  bar.style.width = `${100 * share}%`;
  const name = titled(el("span", "", key), key);
  return el("div", "dxnb-noticed", name, el("span", "dxnb-bar", bar), el("span", "", text));
}

export class DriftSection {
  readonly element: HTMLElement;
  private readonly headline = el("b");
  private readonly sentence = el("span");
  private readonly verdict = el("div", "dxnb-finding-title", this.headline, " ", this.sentence);
  private readonly cases = new Section("dxnb-cases");
  private readonly trend = new Section("dxnb-chart");
  private readonly layers = new Section("");
  private readonly nextStep = el("p", "dxnb-next");
  private readonly remarks = el("small", "dxnb-remarks");
  private readonly charts = el("div", "dxnb-body", this.trend.element, this.layers.element);
  private drawn: Drift | null = null;

  constructor() {
    this.element = el(
      "div",
      "dxnb-finding dxnb-drift",
      this.verdict,
      this.cases.element,
      this.charts,
      this.nextStep,
      this.remarks,
    );
  }

  update(drift: Drift | null): void {
    this.element.hidden = !drift;
    if (!drift) return;
    this.trend.element.hidden = !drift.calls.length;
    this.charts.hidden = !drift.calls.length && !drift.layers.length;
    const chart = drawTrend(drift, Math.max(120, this.trend.element.clientWidth), CHART_HEIGHT);
    this.trend.show("Unfamiliar inputs in each call", [chart]);
    if (drift === this.drawn) return; // A sound's button keeps the focus.
    this.drawn = drift;
    this.element.dataset.alarm = String(drift.drifted);
    this.verdict.hidden = !drift.headline;
    setText(this.headline, drift.headline);
    setText(this.sentence, drift.sentence);
    setText(this.nextStep, drift.nextStep);
    setText(this.remarks, drift.remarks.join("\n"));
    this.cases.element.hidden = !drift.cases.length;
    this.cases.show(
      drift.caption,
      drift.cases.map((cards) => el("div", "dxnb-inputs", ...cards.map(drawCard))),
    );
    this.layers.element.hidden = !drift.layers.length;
    this.layers.show("Which layer noticed", drift.layers.map(drawLayer));
  }
}
