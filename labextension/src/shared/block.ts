/** Some neighbouring layers of a deep model, under a heading that folds them. */

import { button, el } from "./dom";
import type { LayerRow } from "./layerRow";

export class Block {
  readonly heading: HTMLButtonElement;
  readonly figure = el("span", "dxnb-block-figure");

  constructor(
    name: string,
    readonly rows: LayerRow[],
    private readonly onToggle: () => void,
  ) {
    this.heading = button(
      "",
      () => {
        this.setOpen(this.heading.ariaExpanded !== "true");
        this.onToggle();
      },
      "dxnb-block",
    );
    const count = rows.length === 1 ? "1 layer" : `${rows.length} layers`;
    this.heading.append(el("bdi", "", name), el("small", "", count), this.figure);
    this.setOpen(false);
  }

  setOpen(isOpen: boolean): void {
    this.heading.ariaExpanded = String(isOpen);
    for (const row of this.rows) row.element.hidden = !isOpen;
  }
}

/** `names` holds the block of each row. */
export function blocksOf(names: string[], rows: LayerRow[], onToggle: () => void): Block[] {
  const starts = names.flatMap((name, at) => (name === names[at - 1] ? [] : [at]));
  return starts.map(
    (start, at) => new Block(names[start] ?? "", rows.slice(start, starts[at + 1]), onToggle),
  );
}
