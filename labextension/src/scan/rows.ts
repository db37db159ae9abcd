/** The inputs that show a problem: pictures side by side, or else a table's rows or sentences one under another. */

import { el } from "../shared/dom";
import { drawPlayer, showPng } from "../shared/inputs";
import type { Row, ShownInput } from "./scene";

function drawInput({ name, caption, png, sound, label, said, isWrong }: ShownInput): HTMLElement {
  return el(
    "div",
    "",
    png ? showPng(el("img"), png, name) : el("span", "dxnb-in-words", caption),
    el("small", "", name),
    ...(label ? [el("small", "", `label: ${label}`)] : []),
    ...(said
      ? [
          el(
            "small",
            isWrong ? "dxnb-wrong" : "",
            `${isWrong ? "✗ " : ""}model: ${said.replace("% sure", "%\u00a0sure")}`,
          ),
        ]
      : []),
    ...(sound ? [drawPlayer(name, sound, "▶")] : []),
  );
}

export function drawRows(rows: Row[]): HTMLElement[] {
  return rows.flatMap(({ heading, inputs }) => [
    el("div", "dxnb-row-heading", heading),
    el("div", inputs.every(({ png }) => png) ? "dxnb-shown" : "dxnb-listed", ...inputs.map(drawInput)),
  ]);
}
