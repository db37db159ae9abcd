/** The kinds of input that the tests lack, each as a row of training inputs, beside a map of both sets. */

import { button, el, setText } from "../shared/dom";
import { drawCard } from "../shared/gallery";
import { withThumbnail } from "../shared/inputs";
import { InputMap } from "./map";
import type { Gaps, Pointed, Region } from "./scene";

const AT_FIRST = 3;
const HINT = "Point at the map, or use the arrow keys on it, to see an input.";

function drawLegend(hasGaps: boolean): HTMLElement {
  const key = (mark: string, kind: string, text: string): HTMLElement =>
    el("small", "", el("span", `dxnb-mark-${kind}`, mark), ` ${text}`);
  const keys = [key("●", "train", "training"), key("+", "test", "test")];
  return el("div", "dxnb-map-key", ...keys, ...(hasGaps ? [key("▲", "gap", "training, in a gap")] : []));
}

export class GapsSection {
  readonly element: HTMLElement;
  private readonly map: InputMap;
  private readonly card = Object.assign(el("div", "dxnb-pointed"), { role: "status" });
  private point: number | null = null;
  private shown: Pointed | string | null = null;

  /** `ask` is called for a point's input, which comes back through `update`. */
  constructor(
    { title, nextStep, remarks, regions, points }: Gaps,
    private readonly ask: (point: number) => void,
  ) {
    this.map = new InputMap(points, (point) => {
      this.pointAt(point);
    });
    const rows = regions.map((region, at) => this.drawRegion(region, at));
    const others = rows.splice(AT_FIRST);
    if (others.length) rows.push(el("details", "", el("summary", "", `${others.length} more`), ...others));
    const mapped = el("div", "", this.map.element, drawLegend(regions.length > 0));
    const words = [el("p", "dxnb-next", nextStep), el("small", "dxnb-remarks", remarks.join("\n"))];
    const parts = regions.length
      ? [el("div", "", ...rows, ...words), mapped, this.card]
      : [mapped, el("div", "", this.card, ...words)];
    this.element = el(
      "div",
      "dxnb-finding dxnb-gaps",
      el("div", "dxnb-finding-title", el("b", "", title)),
      el("div", "dxnb-body", ...parts),
    );
    this.element.dataset.rows = String(rows.length);
    this.element.dataset.alarm = String(regions.length > 0);
  }

  /** The last input stays until the next has come, so that the card does not flicker. */
  update(pointed: Pointed | null, hasKernel: boolean): void {
    this.map.update(this.point);
    const shown = hasKernel ? ((this.point === null ? null : pointed) ?? HINT) : "";
    if (shown === this.shown) return;
    this.shown = shown;
    if (typeof shown === "string") setText(this.card, shown);
    else {
      const card = el("div", "", el("span", "", shown.description));
      this.card.replaceChildren(withThumbnail(card, shown, shown.description));
    }
  }

  private pointAt(point: number): void {
    this.point = point;
    this.map.update(point);
    this.ask(point);
  }

  private drawRegion({ summary, inputs, points }: Region, at: number): HTMLElement {
    const show = (): void => {
      if (points[0] !== undefined) this.pointAt(points[0]);
      this.map.element.focus();
    };
    const number = Object.assign(button(String(at + 1), show, "dxnb-gap-number"), {
      ariaLabel: `Show gap ${at + 1} on the map`,
      title: "Show it on the map",
    });
    const heading = el("div", "dxnb-gap-heading", number, el("span", "", summary));
    return el("div", "dxnb-gap", heading, el("div", "dxnb-inputs", ...inputs.map(drawCard)));
  }
}
