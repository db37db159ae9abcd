/** Coverage against inputs seen. */

import { label, svg } from "../shared/dom";
import type { Criterion } from "./scene";

const HEIGHT = 124;
const [LEFT, TOP, RIGHT, BOTTOM] = [38, 8, 8, 20];
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** The least of 1, 2, 5, 10, 20 and so on that holds the value. */
function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return ([1, 2, 5].find((step) => step * power >= Math.max(value, 2)) ?? 10) * power;
}

export function drawCurve(
  points: number[][],
  criterion: Criterion,
  column: number,
  width: number,
): SVGElement {
  const scaled = (count: number): number =>
    criterion.total === null ? count : (100 * count) / Math.max(1, criterion.total);
  const series = points.map((row) => [row[0] ?? 0, scaled(row[column + 1] ?? 0)] as const);
  const [inputs, reached] = series.at(-1) ?? [0, 0];
  const top = reached === 0 && criterion.total !== null ? 100 : roundedUp(reached);
  const x = (value: number): number => LEFT + ((width - LEFT - RIGHT) * value) / Math.max(1, inputs);
  const y = (value: number): number => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * value) / top;

  const line = series.map(([seen, value]) => `${x(seen)},${y(value)}`).join(" ");
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": `${criterion.name} against inputs seen` },
    ...[0, top / 2, top].flatMap((tick) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
      label(compact.format(tick) + (criterion.total === null ? "" : "%"), LEFT - 5, y(tick) + 4, "end"),
    ]),
    label("0", LEFT, HEIGHT - 4, "middle"),
    label(inputs ? inputs.toLocaleString("en") : "", width, HEIGHT - 4, "end"),
    svg("polygon", { points: `${line} ${x(inputs)},${y(0)} ${x(series[0]?.[0] ?? 0)},${y(0)}` }),
    svg("polyline", { points: line }),
    svg("circle", { cx: x(inputs), cy: y(reached), r: 3 }),
  );
}
