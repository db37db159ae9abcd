/** What models say, as rows of bars. dxnb/notebook/verdicts.py is the other end. */

import { rows } from "./binary";
import { el, titled } from "./dom";

interface Model {
  name: string;
  says: string;
  role: "" | "target" | "odd one out" | "fails" | "changed";
  heights: DataView;
  texts: string[];
}

export interface Outputs {
  title: string;
  columns: { name: string; isLabel: boolean }[];
  /** Too long to stand under a bar. */
  hasLongNames: boolean;
  models: Model[];
}

const MOST_SIDE_BY_SIDE = 3;

export function drawOutputs({ columns, hasLongNames, models }: Outputs): Node[] {
  if (!hasLongNames) return drawUpright(columns, models);
  const groups = Array.from({ length: Math.ceil(models.length / MOST_SIDE_BY_SIDE) }, (_, group) =>
    models.slice(group * MOST_SIDE_BY_SIDE, (group + 1) * MOST_SIDE_BY_SIDE),
  );
  return groups.map((group) => drawSideways(columns, group));
}

function drawWho({ name, says, role }: Model): HTMLElement {
  return el("div", "dxnb-who", el("div", "", el("span", "", name), el("small", "", role)), el("b", "", says));
}

function drawClassName({ name, isLabel }: Outputs["columns"][number]): HTMLElement {
  return el("small", isLabel ? "dxnb-label" : "", name);
}

/** One for each class, which grows in `height` or `width`. */
function drawBars(columns: Outputs["columns"], model: Model, along: "height" | "width"): HTMLElement[] {
  return (rows(model.heights, columns.length)[0] ?? []).map((share, at) => {
    const bar = el("span");
    bar.style[along] = `${100 * share}%`;
    return titled(el("div", "", bar), `${columns[at]?.name ?? ""}: ${model.texts[at] ?? ""}`);
  });
}

function withRole(element: HTMLElement, { role }: Model): HTMLElement {
  element.dataset.role = role;
  return element;
}

/** A row for each model, with the classes' names under the last. */
function drawUpright(columns: Outputs["columns"], models: Model[]): Node[] {
  const lines = models.map((model) => {
    const bars = el("div", "dxnb-bars", ...drawBars(columns, model, "height"));
    return withRole(el("div", "dxnb-model", drawWho(model), bars), model);
  });
  return [
    ...lines,
    el("div", "dxnb-model", el("div"), el("div", "dxnb-classes", ...columns.map(drawClassName))),
  ];
}

/** A row for each class, and a column for each model. */
function drawSideways(columns: Outputs["columns"], models: Model[]): HTMLElement {
  const names = el("div", "dxnb-class-names", el("div"), ...columns.map(drawClassName));
  const byModel = models.map((model) =>
    withRole(el("div", "dxnb-class-bars", drawWho(model), ...drawBars(columns, model, "width")), model),
  );
  const grid = el("div", "dxnb-by-class", names, ...byModel);
  grid.style.gridTemplateRows = `repeat(${columns.length + 1}, auto)`;
  return grid;
}
