/** A layer's highest neurons, each with a box to choose it, its bar and perhaps its whisker. */

import { button, el, keyed, titled } from "../shared/dom";
import type { Change, Ranking, Row } from "./scene";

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

function controls(row: Row, kind: string, change: Change): HTMLElement[] {
  const box = tick(`Choose neuron ${row.name}`, row.isChosen, () => {
    change("toggle", row.neuron);
  });
  const name = titled(
    button(
      nameOf(row),
      () => {
        change("neuron", row.neuron);
      },
      "dxnb-link",
    ),
    "Show this neuron",
  );
  return [keyed(box, `${kind} box ${row.neuron}`), keyed(name, `${kind} name ${row.neuron}`)];
}

function nameOf({ name, isMarked }: Row): string {
  return isMarked ? `${name} •` : name;
}

function drawRow(row: Row, { kind, zero }: Ranking, change: Change | null): HTMLElement {
  const track = el("span", "dxnb-track", span("dxnb-share", zero, row.end));
  if (row.whisker) track.append(span("dxnb-whisker", ...row.whisker));
  const start = change ? controls(row, kind, change) : [el("span"), el("span", "", nameOf(row))];
  const element = el("div", "dxnb-rank", ...start, track, el("small", "", row.text));
  element.toggleAttribute("data-marked", row.isMarked);
  return element;
}

/** Without `change`, it is only to be read. */
export function drawRanking(ranking: Ranking, change: Change | null): HTMLElement {
  const { kind, title, trial } = ranking;
  const rows = el("div", "dxnb-ranks", ...ranking.rows.map((row) => drawRow(row, ranking, change)));
  const element = el("div", "", el("small", "dxnb-caption", title), rows);
  element.dataset.kind = kind;
  if (trial && change) {
    const act = keyed(
      button(trial.action, () => {
        change("choose", kind);
      }),
      `${kind} action`,
    );
    const mark = { back: "✓ ", lost: "✗ ", "": "" }[trial.outcome];
    element.append(el("div", "dxnb-verdict", act, el("span", "", mark + trial.verdict)));
  }
  return element;
}
