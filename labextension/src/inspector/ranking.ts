/** A layer's highest neurons, each with a box to choose it, its bar and perhaps its whisker. */

import { button, el } from "../shared/dom";
import type { Change, Ranking, Row } from "./scene";

/** A control keeps the keyboard's focus through a redraw by this key. */
export function keyed<E extends HTMLElement>(element: E, key: string): E {
  element.dataset.key = key;
  return element;
}

export function tick(name: string, isOn: boolean, onFlip: () => void): HTMLInputElement {
  const box = Object.assign(el("input"), { type: "checkbox", checked: isOn, ariaLabel: name });
  box.addEventListener("change", onFlip);
  return box;
}

function span(className: string, from: number, to: number): HTMLElement {
  const element = el("span", className);
  Object.assign(element.style, {
    left: `${100 * Math.min(from, to)}%`,
    width: `${100 * Math.abs(to - from)}%`,
  });
  return element;
}

function drawRow(row: Row, { kind, zero }: Ranking, change: Change): HTMLElement {
  const track = el("span", "dxnb-track", span("dxnb-share", zero, row.end));
  if (row.whisker) track.append(span("dxnb-whisker", ...row.whisker));
  const box = tick(`Choose neuron ${row.name}`, row.isChosen, () => {
    change("toggle", row.neuron);
  });
  const name = button(
    `${row.name}${row.isMarked ? " •" : ""}`,
    () => {
      change("neuron", row.neuron);
    },
    "dxnb-link",
  );
  name.title = "Show this neuron";
  const element = el(
    "div",
    "dxnb-rank",
    keyed(box, `${kind} box ${row.neuron}`),
    keyed(name, `${kind} name ${row.neuron}`),
    track,
    el("small", "", row.text),
  );
  element.toggleAttribute("data-marked", row.isMarked);
  return element;
}

export function drawRanking(ranking: Ranking, change: Change): HTMLElement {
  const { kind, title, action, outcome, verdict } = ranking;
  const foot = el("div", "dxnb-verdict");
  if (verdict) {
    const mark = { back: "✓ ", lost: "✗ ", "": "" }[outcome];
    foot.append(
      keyed(
        button(action, () => {
          change("choose", kind);
        }),
        `${kind} action`,
      ),
      el("span", "", mark + verdict),
    );
  }
  const rows = el("div", "dxnb-ranks", ...ranking.rows.map((row) => drawRow(row, ranking, change)));
  const element = el("div", "dxnb-ranking", el("small", "dxnb-caption", title), rows, foot);
  element.dataset.kind = kind;
  return element;
}
