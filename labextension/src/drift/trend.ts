/** The share of unfamiliar inputs in each call. A call that drifted has a triangle as well as its colour. */

import { label, svg } from "../shared/dom";
import { number } from "../shared/words";
import type { Trend } from "./scene";

const [LEFT, TOP, RIGHT, BOTTOM] = [38, 12, 8, 18];
const WIDEST_BAR = 28;
const CEILINGS = [0.05, 0.1, 0.2, 0.5];

export function drawTrend({ calls, rate }: Trend, width: number, height: number): SVGElement {
  const highest = Math.max(2 * rate, ...calls.map(({ share }) => share));
  const top = CEILINGS.find((ceiling) => ceiling >= highest) ?? 1;
  const step = Math.min(WIDEST_BAR, (width - LEFT - RIGHT) / Math.max(1, calls.length));
  const y = (share: number): number => height - BOTTOM - ((height - BOTTOM - TOP) * share) / top;
  const rule = (share: number, kind: string): SVGElement =>
    svg("line", { class: kind, x1: LEFT, x2: width - RIGHT, y1: y(share), y2: y(share) });

  const bars = calls.map(({ share, drifted, text }, at) => {
    const [x, head] = [LEFT + step * (at + 0.5), Math.min(y(share), y(0) - 1.5)];
    const half = Math.min(4, step / 2);
    return svg(
      "g",
      { class: drifted ? "dxnb-call dxnb-drifted" : "dxnb-call" },
      svg("title", {}, text),
      svg("rect", { x: x - step / 2, y: 0, width: step, height: y(0), opacity: 0 }),
      svg("rect", { x: x - 0.4 * step, y: head, width: 0.8 * step, height: y(0) - head }),
      ...(drifted ? [svg("path", { d: `M${x},${head - 10}l${half},7h${-2 * half}z` })] : []),
    );
  });
  const about = `Unfamiliar inputs in each call. The latest: ${calls.at(-1)?.text ?? "none"}`;
  const key = `${calls.some(({ drifted }) => drifted) ? "▲ drifted; " : ""}dashes: the usual ${number(100 * rate)}%`;
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": about },
    ...[0, top].flatMap((tick) => [rule(tick, ""), label(`${100 * tick}%`, LEFT - 5, y(tick) + 4, "end")]),
    ...bars,
    rule(rate, "dxnb-rate"),
    ...(width > 340 ? [label("oldest first", LEFT, height - 4, "start")] : []),
    label(key, width - RIGHT, height - 4, "end"),
  );
}
