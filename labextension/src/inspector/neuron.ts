/** The details of the neuron that was clicked. */

import { button, el, keyed } from "../shared/dom";
import { drawPortraits, withThumbnail } from "../shared/inputs";
import { tick } from "./ranking";
import type { Change, InputCard, Neuron } from "./scene";

function drawCards(cards: InputCard[], kind: string, change: Change): HTMLElement {
  const buttons = cards.map(({ input, value, ...thumbnail }) => {
    const card = button(
      "",
      () => {
        change("input", input);
      },
      "dxnb-link",
    );
    card.append(el("small", "", `#${input}`), el("span", "", value));
    withThumbnail(card, thumbnail, "");
    return keyed(Object.assign(card, { title: `Go to input ${input}` }), `${kind} ${input}`);
  });
  return el("div", `dxnb-inputs dxnb-${kind}-cards`, ...buttons);
}

export function drawNeuron(neuron: Neuron | null, change: Change): Node[] {
  if (!neuron) {
    return [
      el(
        "p",
        "dxnb-hint",
        "Click a neuron to see where it looks, what moved it, and the inputs that excite it most.",
      ),
    ];
  }
  const box = tick("Chosen", neuron.isChosen, () => {
    change("toggle", neuron.neuron);
  });
  const inThisInput = el(
    "div",
    "",
    el("div", "dxnb-portraits dxnb-heat", ...drawPortraits(neuron.heat)),
    el("small", "dxnb-caption", neuron.heatKey),
    ...(neuron.maps.length ? [el("div", "dxnb-heading dxnb-spaced", "Its feature map")] : []),
    el("div", "dxnb-portraits dxnb-feature-maps", ...drawPortraits(neuron.maps)),
  );
  const inOthers = el(
    "div",
    "",
    el("div", "dxnb-heading", "In other inputs"),
    el("small", "dxnb-caption", neuron.cropsCaption),
    drawCards(neuron.crops, "crop", change),
    el("small", "dxnb-caption dxnb-spaced", neuron.caption),
    drawCards(neuron.inputs, "input", change),
  );
  return [
    el(
      "div",
      "dxnb-choice",
      el("span", "dxnb-heading", neuron.title),
      el("label", "dxnb-choice", keyed(box, "chosen"), "chosen"),
    ),
    el("p", "", neuron.facts),
    el("div", "dxnb-neuron-parts", inThisInput, inOthers),
  ];
}
