/** The details of the neuron that was clicked. */

import { bytes } from "../shared/binary";
import type { Layer, Place } from "../shared/cells";
import { el, svg } from "../shared/dom";
import { withThumbnail } from "../shared/inputs";
import type { Cards, Neuron } from "./scene";

export function drawInspector(
  layers: Layer[],
  selected: Place | null,
  neuron: Neuron | null,
  reach: Node,
  onceReached: Node,
): Node[] {
  if (!selected) {
    return [
      el(
        "p",
        "dxnb-hint",
        "Click a neuron to see its range, the sections hit and the inputs that excite it most.",
      ),
    ];
  }
  const heading = el("div", "dxnb-heading", `${layers[selected.layer]?.key ?? ""}, neuron ${selected.index}`);
  if (neuron?.layer !== selected.layer || neuron.index !== selected.index) {
    return [heading, el("p", "dxnb-hint", "Waiting for the kernel…")];
  }
  const facts = neuron.facts.flatMap(([name, value]) => [el("dt", "", name), el("dd", "", value)]);
  return [
    heading,
    ...(neuron.sections ? sections(neuron.sections) : []),
    el("dl", "", ...facts),
    ...(neuron.reached ? cards(neuron.reached) : []),
    ...(neuron.reached?.inputs.length ? [onceReached] : []),
    ...(neuron.canReach && !neuron.reached?.inputs.length ? [reach] : []),
    ...(neuron.strongest && !neuron.reached?.inputs.length ? cards(neuron.strongest) : []),
  ];
}

function sections({ levels, low, high }: NonNullable<Neuron["sections"]>): Node[] {
  const bars = Array.from(bytes(levels), (level, index) => `M${index},255v${-level}h1v${level}z`);
  const strip = svg(
    "svg",
    {
      class: "dxnb-strip",
      viewBox: `0 0 ${bars.length} 255`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "Sections hit",
    },
    svg("path", { d: bars.join("") }),
  );
  return [strip, el("div", "dxnb-ends", ...[low, "sections hit", high].map((text) => el("small", "", text)))];
}

function cards({ caption, inputs }: Cards): Node[] {
  const drawn = inputs.map(({ label, value, ...thumbnail }) =>
    withThumbnail(el("div", "", el("small", "", label), el("span", "", value)), thumbnail, `Input ${label}`),
  );
  return [el("small", "dxnb-caption", caption), el("div", "dxnb-inputs", ...drawn)];
}
