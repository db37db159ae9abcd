/** The figures, which are also the buttons that choose a criterion. */

import { consume, el, setText } from "../shared/dom";
import type { Criterion, Figure } from "./scene";

export class Tiles {
  readonly element = el("div", "dxnb-tiles");
  private readonly tiles;

  constructor(
    private readonly criteria: Criterion[],
    choose: (index: number) => void,
  ) {
    this.element.role = "radiogroup";
    this.element.ariaLabel = "Criterion";
    this.tiles = criteria.map((criterion, index) => {
      const [value, bar] = [el("span", "dxnb-value"), el("span")];
      const heading = el(
        "span",
        "dxnb-tile-name",
        el("b", "", criterion.name),
        " ",
        el("small", "", criterion.settings),
      );
      const button = el("button", "dxnb-tile", heading, value);
      if (criterion.total !== null) button.append(el("span", "dxnb-bar", bar));
      button.role = "radio";
      button.onclick = () => {
        choose(index);
      };
      button.onkeydown = (event) => {
        const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
        if (step === undefined) return;
        consume(event);
        const next = (index + step + criteria.length) % criteria.length;
        choose(next);
        this.element.querySelectorAll("button")[next]?.focus();
      };
      this.element.append(button);
      return { button, value, bar };
    });
  }

  update(figures: Pick<Figure, "text" | "detail">[], counts: number[], chosen: number): void {
    this.tiles.forEach(({ button, value, bar }, index) => {
      const criterion = this.criteria[index];
      setText(value, figures[index]?.text ?? "");
      button.title = `${criterion?.settings ?? ""}: ${figures[index]?.detail ?? ""}`;
      button.ariaChecked = String(index === chosen);
      button.tabIndex = index === chosen ? 0 : -1;
      bar.style.width = `${(100 * (counts[index] ?? 0)) / Math.max(1, criterion?.total ?? 1)}%`;
    });
  }
}
