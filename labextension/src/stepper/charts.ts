/** The objective's terms and the neurons. */

import { bytes, rows } from "../shared/binary";
import { el, label, svg } from "../shared/dom";
import { number } from "../shared/words";
import type { Neurons, Terms } from "./scene";

const HEIGHT = 112;
const [LEFT, TOP, RIGHT, BOTTOM] = [40, 8, 10, 18];
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });

export function drawTerms({ names, values }: Terms, step: number, width: number): Node[] {
  const table = rows(values, names.length);
  const [low, high] = [Math.min(0, ...table.flat()), Math.max(0, ...table.flat())];
  const last = Math.max(5, table.length - 1);
  const x = (at: number): number => LEFT + ((width - LEFT - RIGHT) * at) / last;
  const y = (value: number): number => TOP + ((HEIGHT - TOP - BOTTOM) * (high - value)) / (high - low || 1);
  const ticks = [0, ...[low, high].filter((end) => Math.abs(y(end) - y(0)) > 12)];
  const terms = names.flatMap((name, term) =>
    name === null ? [] : [{ name, term, class: `dxnb-term${term}` }],
  );
  const now = (term: number): number => table[step]?.[term] ?? 0;
  const chart = svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": "The objective's terms over the steps" },
    ...ticks.flatMap((tick) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
      label(compact.format(tick), LEFT - 6, y(tick) + 4, "end"),
    ]),
    svg("line", { x1: x(step), x2: x(step), y1: TOP, y2: HEIGHT - BOTTOM }),
    label("step 0", LEFT, HEIGHT - 3, "start"),
    label(String(last), x(last), HEIGHT - 3, "middle"),
    ...terms.map(({ term, class: style }) =>
      svg(
        "g",
        { class: style },
        svg("polyline", { points: table.map((row, at) => `${x(at)},${y(row[term] ?? 0)}`).join(" ") }),
        svg("circle", { cx: x(step), cy: y(now(term)), r: 3 }),
      ),
    ),
  );
  const key = terms.map(({ name, term, class: style }) => {
    const sample = svg(
      "svg",
      { class: style, width: 18, height: 8 },
      svg("polyline", { points: "0,4 18,4" }),
    );
    return el("span", "", sample, `${name} ${number(now(term))}`);
  });
  return [chart, el("div", "dxnb-key", ...key)];
}

export function drawNeurons(models: Neurons[]): Node[] {
  return models.map(({ name, text, cells }) => {
    const states = Array.from(bytes(cells));
    // Height tells the three states apart, as well as colour.
    const marks = [1, 4, 10].map((height, state) =>
      svg("path", {
        class: `dxnb-cells${state}`,
        d: states.map((its, at) => (its === state ? `M${at},10v${-height}h.85v${height}z` : "")).join(""),
      }),
    );
    const strip = svg("svg", { viewBox: `0 0 ${states.length} 10`, preserveAspectRatio: "none" }, ...marks);
    const words = el("div", "", el("span", "", name), " ", el("small", "", text));
    return el("div", "dxnb-neurons", words, strip);
  });
}
