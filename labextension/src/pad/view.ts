/** The pad, what the models say of the drawing, and one model's neurons. */

import { shareGlyph } from "../coverage/glyphs";
import { bytes } from "../shared/binary";
import type { Courier } from "../shared/courier";
import { button, el, keepPlainKeys, setText } from "../shared/dom";
import { showPng } from "../shared/inputs";
import { NeuronMap } from "../shared/neuronMap";
import { drawOutputs } from "../shared/outputs";
import { Picture, Section, Story } from "../shared/parts";
import { KERNEL_GONE } from "../shared/widget";
import { Canvas } from "./canvas";
import type { Command, Scene } from "./scene";

const GLYPH = shareGlyph((level) => `${Math.round(level / 2.55)}% of the way up its layer's range`);
const LEGEND = [
  { glyph: GLYPH, level: 0, caption: "the layer's lowest" },
  { glyph: GLYPH, level: 128, caption: "half way: above it, NC counts a neuron" },
  { glyph: GLYPH, level: 255, caption: "the layer's highest" },
];

export class PadView {
  readonly element: HTMLElement;
  readonly canvas: Canvas;
  private readonly status = el("span", "dxnb-status");
  private readonly story = new Story();
  private readonly seen = new Picture();
  private readonly outputs = new Section("dxnb-outputs");
  private readonly chooser = el("select");
  private readonly neurons = el("div");
  private map: [model: number, NeuronMap] | null = null;

  constructor(first: Scene, courier: Courier<Command>) {
    this.canvas = new Canvas(first.side, (grey) => {
      courier.ask({ command: "draw", buffers: [grey.buffer], isWhole: !this.canvas.isDrawing });
    });
    const clear = button("Clear", () => {
      this.canvas.fill();
    });
    const example = button("Example", () => {
      courier.ask({ command: "example" });
    });
    example.hidden = !first.hasExamples;
    setText(this.seen.caption, "What the models get");
    this.chooser.append(...first.outputs.models.map(({ name }) => el("option", "", name)));
    this.chooser.addEventListener("change", () => {
      courier.ask({ command: "model", value: this.chooser.selectedIndex });
    });
    this.element = el(
      "div",
      "dxnb-view",
      el("div", "dxnb-header", el("b", "", "Draw, and watch"), this.status),
      this.story.element,
      this.story.error,
      el(
        "div",
        "dxnb-easel",
        this.canvas.element,
        el("div", "dxnb-tools", clear, example, this.seen.element),
        this.outputs.element,
      ),
      el("div", "dxnb-settings", el("label", "", "The neurons of", this.chooser)),
      this.neurons,
    );
    keepPlainKeys(this.element);
  }

  update(scene: Scene, error: string, hasKernel: boolean): void {
    setText(this.status, hasKernel ? "" : KERNEL_GONE);
    this.status.dataset.status = "detached";
    setText(this.story.error, error);
    this.story.tell(scene);
    showPng(this.seen.image, scene.seen, "What the models get");
    this.outputs.show(scene.outputs.title, drawOutputs(scene.outputs));
    if (this.map?.[0] !== scene.model) {
      this.map = [scene.model, new NeuronMap(scene.layers, () => undefined)];
      this.chooser.selectedIndex = scene.model;
      this.neurons.replaceChildren(this.map[1].element);
    }
    const glyphs = scene.layers.map(() => GLYPH);
    this.map[1].update({ levels: bytes(scene.levels), glyphs, figures: [], legend: LEGEND }, null);
  }
}
