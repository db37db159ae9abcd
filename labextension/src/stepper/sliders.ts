/** A slider for each condition, under the models' confidence along it. dxnb/notebook/stepper/sliders.py is the other end. */

import { rows } from "../shared/binary";
import { el, setText, svg, titled } from "../shared/dom";
import type { Driver } from "./driver";
import type { ConditionSlider, Sliders } from "./scene";

const N_STYLES = 4;
const styleOf = (model: number): string => `dxnb-curve dxnb-curve${model % N_STYLES}`;
const percent = (share: number): string => `${100 * share}%`;

class Tile {
  readonly element: HTMLElement;
  private readonly input = Object.assign(el("input"), { type: "range" });
  private readonly hold = Object.assign(el("input"), { type: "checkbox" });
  private readonly value = el("b");
  private readonly chart = el("div", "dxnb-confidence");

  constructor({ name, condition, unit }: ConditionSlider, column: number, driver: Driver) {
    this.input.ariaLabel = name;
    this.hold.ariaLabel = `Hold ${name}`;
    this.input.addEventListener("input", () => {
      driver.ask({ command: "slide", column, position: this.input.valueAsNumber });
    });
    this.hold.addEventListener("change", () => {
      driver.ask({ command: this.hold.checked ? "hold" : "release", condition });
    });
    const hold = titled(
      el("label", "", this.hold, "hold"),
      "Keep this value while the search moves the others",
    );
    const heading = el("div", "", el("span", "", name, " ", this.value), hold);
    this.element = el("div", "dxnb-condition", heading, this.chart, this.input, el("small", "", unit));
  }

  /** While it is dragged, or a move is on its way, the slider is ahead of the kernel. */
  update(slider: ConditionSlider, isAhead: boolean): void {
    [this.input.min, this.input.max] = [String(slider.range[0]), String(slider.range[1])];
    if (!isAhead && !this.input.matches(":active")) this.input.value = String(slider.position);
    if (!isAhead) this.hold.checked = slider.isHeld;
    this.hold.disabled = !slider.canHold;
    this.input.ariaValueText = `${slider.text}, ${slider.unit}`;
    setText(this.value, slider.text);
    this.element.dataset.used = String(slider.position !== 0);
  }

  draw({ range: [low, high], position, curves, fails }: ConditionSlider, models: Sliders["models"]): void {
    const along = (point: number): number => point / (fails.length - 1);
    const table = fails.length ? rows(curves, models.length) : [];
    const band = 1 / (fails.length - 1);
    const failures = fails.flatMap((isFailure, point) =>
      isFailure ? [svg("rect", { x: along(point) - band / 2, width: band, y: 0, height: 1 })] : [],
    );
    const lines = models.map((_, model) =>
      svg("polyline", {
        class: styleOf(model),
        points: table.map((row, point) => `${along(point)},${0.94 - 0.88 * (row[model] ?? 0)}`).join(" "),
      }),
    );
    const dots = models.map(({ confidence }, model) =>
      svg("circle", {
        class: styleOf(model),
        cx: percent((position - low) / (high - low)),
        cy: percent(0.94 - 0.88 * confidence),
        r: 3,
      }),
    );
    const stretched = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...failures, ...lines);
    this.chart.replaceChildren(svg("svg", { "aria-hidden": "true" }, stretched, ...dots));
  }
}

export class ConditionSliders {
  private readonly title = el("span", "dxnb-heading");
  private readonly key = el("div", "dxnb-key");
  private readonly grid = el("div", "dxnb-conditions");
  readonly element = el("div", "dxnb-sliders", el("div", "", this.title, this.key), this.grid);
  private tiles: Tile[] = [];
  private drawn: Sliders | null = null;

  constructor(private readonly driver: Driver) {}

  update(sliders: Sliders | null): void {
    this.element.hidden = !sliders;
    if (!sliders) return;
    if (sliders !== this.drawn) this.draw(sliders);
    const isAhead = this.driver.isBusy && this.driver.mode === "paused";
    sliders.items.forEach((slider, at) => this.tiles[at]?.update(slider, isAhead));
  }

  private draw(sliders: Sliders): void {
    const { title, models, items } = sliders;
    const names = (some: ConditionSlider[] = []): string => JSON.stringify(some.map(({ name }) => name));
    if (names(items) !== names(this.drawn?.items)) {
      this.tiles = items.map((slider, column) => new Tile(slider, column, this.driver));
      this.grid.replaceChildren(...this.tiles.map((tile) => tile.element));
    }
    this.drawn = sliders;
    items.forEach((slider, at) => this.tiles[at]?.draw(slider, models));
    setText(this.title, title);
    const sample = (child: SVGElement): SVGElement => svg("svg", { width: 18, height: 10 }, child);
    const key = models.map(({ name, text }, model) => {
      const line = svg("polyline", { class: styleOf(model), points: "0,5 18,5" });
      return el("span", "", sample(line), `${name} `, el("b", "", text));
    });
    if (items.some(({ fails }) => fails.includes(true)))
      key.push(el("span", "", sample(svg("rect", { width: 18, height: 10 })), "fails here"));
    this.key.replaceChildren(...key);
  }
}
