/** What models say, as rows of bars. dxnb/notebook/verdicts.py is the other end. */

import { rows } from "./binary";
import { el, titled } from "./dom";

export interface Outputs {
  title: string;
  columns: { name: string; isLabel: boolean }[];
  models: {
    name: string;
    says: string;
    role: "" | "target" | "odd one out" | "fails" | "changed";
    heights: DataView;
    texts: string[];
  }[];
}

export function drawOutputs({ columns, models }: Outputs): Node[] {
  const lines = models.map(({ name, says, role, heights, texts }) => {
    const bars = (rows(heights, columns.length)[0] ?? []).map((height, at) => {
      const bar = el("span");
      bar.style.height = `${100 * height}%`;
      return titled(el("div", "", bar), `${columns[at]?.name ?? ""}: ${texts[at] ?? ""}`);
    });
    const who = el(
      "div",
      "dxnb-who",
      el("div", "", el("span", "", name), el("small", "", role)),
      el("b", "", says),
    );
    const line = el(
      "div",
      "dxnb-model",
      titled(who, `${name} says ${says}`),
      el("div", "dxnb-bars", ...bars),
    );
    line.dataset.role = role;
    return line;
  });
  const names = columns.map(({ name, isLabel }) =>
    titled(el("small", isLabel ? "dxnb-label" : "", name), name),
  );
  const isWordy = columns.some(({ name }) => name.length * columns.length > 30);
  return [
    ...lines,
    el("div", "dxnb-model", el("div"), el("div", `dxnb-classes${isWordy ? " dxnb-wordy" : ""}`, ...names)),
  ];
}
