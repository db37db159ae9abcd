/** A bar for each layer, in running order: how far the perturbation moves it. */

import { bytes } from "../shared/binary";
import type { Layer } from "../shared/cells";
import { el, setText } from "../shared/dom";
import type { Change, Scene } from "./scene";

const MOST_NAMED = 12;

export class Strip {
  readonly element: HTMLElement;
  private readonly bars: HTMLElement[];
  private readonly caption = el("small");

  /** The list of layers below does the same for the keyboard. */
  constructor(
    private readonly layers: Layer[],
    change: Change,
  ) {
    this.bars = layers.map(({ key }, at) => {
      const bar = el(
        "span",
        "",
        ...(layers.length > MOST_NAMED ? [] : [el("small", "dxnb-layer-name", key)]),
      );
      bar.addEventListener("click", () => {
        change("layer", at);
      });
      return bar;
    });
    const heading = el("span", "dxnb-heading", "Where the harm builds up");
    const bars = Object.assign(el("div", "dxnb-harm", ...this.bars), { ariaHidden: "true" });
    this.element = el("div", "", el("div", "dxnb-map-heading", heading, this.caption), bars);
  }

  update({ strip, layer }: Scene): void {
    const heights = bytes(strip.heights);
    setText(this.caption, strip.caption);
    this.bars.forEach((bar, at) => {
      bar.style.setProperty("--height", `${Math.max(3, (heights[at] ?? 0) / 2.55)}%`);
      bar.title = `${this.layers[at]?.key ?? ""} moves ${strip.moves[at] ?? ""}`;
      bar.toggleAttribute("data-current", at === layer);
    });
  }
}
