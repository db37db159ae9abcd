/** The inputs as pictures, and the details of the neuron that was clicked. */

import { pngUrl } from "../shared/binary";
import { button, el, keyed } from "../shared/dom";
import { tick } from "./ranking";
import type { Change, Neuron, Portrait } from "./scene";

export function drawPortraits(portraits: Portrait[]): HTMLElement[] {
  return portraits.map(({ name, caption, png }) => {
    const card = el("div", "", el("div", "dxnb-heading", name), el(png ? "small" : "span", "", caption));
    if (png)
      card.lastChild?.before(Object.assign(el("img"), { src: pngUrl(png), alt: `${name}: ${caption}` }));
    return card;
  });
}

export function drawNeuron(neuron: Neuron | null, change: Change): Node[] {
  if (!neuron) {
    return [
      el(
        "p",
        "dxnb-hint",
        "Click a neuron to see its feature map before and after, and the inputs that excite it most.",
      ),
    ];
  }
  const box = tick("Chosen", neuron.isChosen, () => {
    change("toggle", neuron.neuron);
  });
  const cards = neuron.inputs.map(({ input, value, png, text }) => {
    const card = button(
      "",
      () => {
        change("input", input);
      },
      "dxnb-link",
    );
    card.append(el("small", "", `#${input}`), el("span", "", value));
    if (text) card.append(el("small", "dxnb-excerpt", text));
    if (png) card.prepend(Object.assign(el("img"), { src: pngUrl(png), alt: "" }));
    return keyed(Object.assign(card, { title: `Go to input ${input}` }), `input ${input}`);
  });
  return [
    el(
      "div",
      "dxnb-choice",
      el("span", "dxnb-heading", neuron.title),
      el("label", "dxnb-choice", keyed(box, "chosen"), "chosen"),
    ),
    el("p", "", neuron.facts),
    el("div", "dxnb-portraits dxnb-feature-maps", ...drawPortraits(neuron.maps)),
    el("small", "dxnb-caption", neuron.caption),
    el("div", "dxnb-inputs", ...cards),
  ];
}
