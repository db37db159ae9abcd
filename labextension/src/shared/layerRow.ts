/** One layer: its name, a grid of its neurons, and its figure. */

import { cellCount, freshContext, type Box, type Glyph, type Layer, type Palette } from "./cells";
import { consume, el, setText } from "./dom";

interface RowEvents {
  /** A cell of null means that the pointer or the focus has left. */
  point: (cell: number | null, at: DOMRect) => void;
  choose: (cell: number) => void;
}

interface RowState {
  levels: Uint8Array;
  glyph: Glyph;
  figure: string;
  selected: number | null;
  width: number;
  pitch: number;
  palette: Palette;
}

export class LayerRow {
  readonly element: HTMLElement;
  readonly slot = el("div", "dxnb-cells");
  private readonly canvas = el("canvas");
  private readonly figure = el("span", "dxnb-layer-figure");
  private readonly cursorMark = el("div", "dxnb-cursor");
  private readonly selectionMark = el("div", "dxnb-selection");
  private readonly count: number;
  private state: RowState | null = null;
  private painted: RowState | null = null;
  private isInSight = false;
  private cursor = 0;

  constructor(
    layer: Layer,
    private readonly events: RowEvents,
  ) {
    this.count = cellCount(layer);
    const about = `${layer.kind}, ${layer.width.toLocaleString("en")}`;
    const name = el(
      "div",
      "dxnb-layer-name",
      el("span", "", el("bdi", "", layer.key)),
      el("small", "", about),
    );
    name.title = `${layer.key}: ${about} neurons`;
    this.cursorMark.hidden = true;
    this.slot.append(this.canvas, this.selectionMark, this.cursorMark);
    this.element = el("div", "dxnb-layer", name, this.slot, this.figure);
    this.canvas.tabIndex = 0;
    this.canvas.role = "application";
    this.canvas.ariaLabel = `Neurons of ${layer.key}. Arrow keys move, Enter inspects.`;
    this.listen();
  }

  update(state: RowState): void {
    this.state = state;
    this.place(this.selectionMark, state.selected);
    this.canvas.style.width = `${state.width}px`;
    this.canvas.style.height = `${this.height}px`;
    this.paint();
  }

  /** Of a large network only a few layers are in sight, and only those are painted. */
  setInSight(isInSight: boolean): void {
    this.isInSight = isInSight;
    this.paint();
  }

  private paint(): void {
    const { state, painted } = this;
    if (!state || !this.isInSight) return;
    setText(this.figure, state.figure);
    if (painted && drawsAlike(painted, state)) return;
    this.painted = state;
    const context = freshContext(this.canvas, state.width, this.height);
    if (!context) return;
    for (let cell = 0; cell < this.count; cell++) {
      state.glyph.draw(context, this.box(cell), state.levels[cell] ?? 0, state.palette);
    }
  }

  private get height(): number {
    return Math.ceil(this.count / this.columns) * (this.state?.pitch ?? 0);
  }

  private get columns(): number {
    return this.state ? Math.max(1, Math.floor(this.state.width / this.state.pitch)) : 1;
  }

  private box(cell: number): Box {
    const pitch = this.state?.pitch ?? 1;
    const gap = pitch >= 10 ? 2 : pitch >= 4 ? 1 : 0;
    return [(cell % this.columns) * pitch, Math.floor(cell / this.columns) * pitch, pitch - gap];
  }

  private place(mark: HTMLElement, cell: number | null): void {
    mark.hidden = cell === null;
    if (cell === null) return;
    const [left, top, size] = this.box(cell);
    Object.assign(mark.style, {
      left: `${left}px`,
      top: `${top}px`,
      width: `${size}px`,
      height: `${size}px`,
    });
  }

  private point(cell: number | null): void {
    if (cell !== null) this.cursor = cell;
    this.place(this.cursorMark, cell);
    this.events.point(cell, this.cursorMark.getBoundingClientRect());
  }

  private cellAt(event: MouseEvent): number | null {
    const pitch = this.state?.pitch ?? 1;
    const column = Math.floor(event.offsetX / pitch);
    const cell = Math.floor(event.offsetY / pitch) * this.columns + column;
    return column >= 0 && column < this.columns && cell >= 0 && cell < this.count ? cell : null;
  }

  private listen(): void {
    const { canvas } = this;
    canvas.onpointermove = (event) => {
      this.point(this.cellAt(event));
    };
    canvas.onpointerleave = canvas.onblur = () => {
      this.point(null);
    };
    canvas.onfocus = () => {
      if (canvas.matches(":focus-visible")) this.point(this.cursor);
    };
    canvas.onclick = (event) => {
      const cell = this.cellAt(event);
      if (cell !== null) this.events.choose(cell);
    };
    canvas.onkeydown = (event) => {
      const steps: Record<string, number> = {
        ArrowLeft: -1,
        ArrowRight: 1,
        ArrowUp: -this.columns,
        ArrowDown: this.columns,
        Home: -this.count,
        End: this.count,
      };
      const step = steps[event.key];
      if (step !== undefined) this.point(Math.max(0, Math.min(this.count - 1, this.cursor + step)));
      else if (["Enter", " "].includes(event.key) && !event.shiftKey && !event.ctrlKey)
        this.events.choose(this.cursor);
      else return;
      consume(event);
    };
  }
}

function drawsAlike(a: RowState, b: RowState): boolean {
  const settings = (state: RowState): string =>
    JSON.stringify([state.glyph.key, state.width, state.pitch, state.palette]);
  return settings(a) === settings(b) && a.levels.every((level, cell) => level === b.levels[cell]);
}
