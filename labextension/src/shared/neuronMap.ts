/** The network, layer by layer, with its legend and its tooltip. */

import { blocksOf, type Block } from "./block";
import { cellCount, freshContext, paletteOf, type Glyph, type Layer, type Place } from "./cells";
import { el, setText } from "./dom";
import { LayerRow } from "./layerRow";

export interface Colouring {
  /** Of all the layers' cells, end to end. */
  levels: Uint8Array;
  /** One of each for every layer. */
  glyphs: Glyph[];
  figures: string[];
  /** One for every block, if the layers are folded. */
  blockFigures?: string[];
  legend: { glyph: Glyph; level: number; caption: string }[];
}

const PITCHES = [22, 18, 16, 14, 12, 10, 8, 6, 5, 4];
const SMALLEST_PITCH = 3;
/** The height that the cells should fit in, and what each layer may add to it. */
const ROOM = 170;
const ROOM_PER_LAYER = 16;
/** Where wide layers make the cells tiny, a narrow one may still fill the height of its label. */
const LABEL_HEIGHT = 28;
const EASY_PITCH = 14;

export class NeuronMap {
  readonly element: HTMLElement;
  private readonly rows: LayerRow[];
  private readonly legend = el("div", "dxnb-legend");
  private readonly tooltip = el("div", "dxnb-tooltip");
  private readonly blocks: Block[];
  private redraw: () => void = () => undefined;
  private describe: (layer: number, cell: number) => string = () => "";

  /** With the name of each layer's block, the blocks are folded. */
  constructor(
    private readonly layers: Layer[],
    choose: (place: Place) => void,
    blockNames: string[] | null = null,
  ) {
    this.rows = layers.map(
      (layer, number) =>
        new LayerRow(layer, {
          point: (cell, at) => {
            this.showTooltip(cell === null ? null : this.describe(number, cell), at);
          },
          choose: (cell) => {
            choose({ layer: number, index: cell * layer.perCell });
          },
        }),
    );
    this.blocks = blocksOf(blockNames ?? [], this.rows, () => {
      this.redraw();
    });
    const list = el("div", "dxnb-layers", ...this.rows.map((row) => row.element));
    for (const { heading, rows } of this.blocks) rows[0]?.element.before(heading);
    const byElement = new Map<Element, LayerRow>(this.rows.map((row) => [row.element, row]));
    const sight = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) byElement.get(target)?.setInSight(isIntersecting);
      },
      { root: list, rootMargin: "60px" },
    );
    for (const row of this.rows) sight.observe(row.element);
    if (!layers.length)
      list.append(el("p", "dxnb-hint", "The neurons appear with the model's first inputs."));
    this.tooltip.hidden = true;
    this.tooltip.role = "status";
    this.element = el("div", "dxnb-map", list, this.legend, this.tooltip);
  }

  update(colouring: Colouring, selected: Place | null): void {
    this.blocks.forEach(({ figure }, at) => {
      setText(figure, colouring.blockFigures?.[at] ?? "");
    });
    this.redraw = () => {
      this.draw(colouring, selected);
    };
    this.redraw();
  }

  private draw({ levels, glyphs, figures, legend }: Colouring, selected: Place | null): void {
    const width = this.rows.find((row) => !row.element.hidden)?.slot.clientWidth ?? 0;
    if (!width) return;
    const palette = paletteOf(this.element);
    const common = commonPitch(
      this.layers.filter((_, number) => !this.rows[number]?.element.hidden),
      width,
    );
    let start = 0;
    const byLayer = this.layers.map((layer) => levels.subarray(start, (start += cellCount(layer))));
    this.layers.forEach((layer, number) => {
      const [glyph, own] = [glyphs[number], byLayer[number]];
      if (!glyph || !own) return;
      this.rows[number]?.update({
        width,
        palette,
        glyph,
        pitch: Math.max(common, pitchBesideLabel(layer, width)),
        levels: own,
        figure: figures[number] ?? "",
        selected: selected?.layer === number ? Math.floor(selected.index / layer.perCell) : null,
      });
    });
    this.describe = (number, cell) => {
      const [layer, words] = [this.layers[number], glyphs[number]?.inWords(byLayer[number]?.[cell] ?? 0)];
      return layer ? `${layer.key}, ${neuronsIn(layer, cell)}${words ? `: ${words}` : ""}` : "";
    };
    this.legend.replaceChildren(
      ...legend.map(({ glyph, level, caption }) => {
        const canvas = el("canvas");
        const context = freshContext(canvas, 12, 12);
        if (context) glyph.draw(context, [0, 0, 12], level, palette);
        return el("span", "", canvas, caption);
      }),
    );
  }

  /** Sets one layer off from the others, unfolds its block, and scrolls the list to it. */
  mark(layer: number): void {
    const [row, list] = [this.rows[layer]?.element, this.element.firstElementChild];
    if (row?.hidden && !row.classList.contains("dxnb-current")) {
      for (const block of this.blocks) block.setOpen(block.rows.some(({ element }) => element === row));
      this.redraw();
    }
    if (!row?.offsetHeight || !list || row.classList.contains("dxnb-current")) return;
    const [own, frame] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
    if (own.bottom < frame.top + 10 || own.top > frame.bottom - 10)
      list.scrollTop += own.top - frame.top - 60;
    this.rows.forEach((row, number) => row.element.classList.toggle("dxnb-current", number === layer));
  }

  private showTooltip(text: string | null, at: DOMRect): void {
    this.tooltip.hidden = text === null;
    if (text === null) return;
    setText(this.tooltip, text);
    const frame = this.element.getBoundingClientRect();
    const left = Math.min(at.left - frame.left, frame.width - this.tooltip.offsetWidth);
    this.tooltip.style.left = `${Math.max(0, left)}px`;
    this.tooltip.style.top = `${at.top - frame.top - this.tooltip.offsetHeight - 6}px`;
  }
}

function gridHeight(layer: Layer, width: number, pitch: number): number {
  return Math.ceil(cellCount(layer) / Math.floor(width / pitch)) * pitch;
}

function commonPitch(layers: Layer[], width: number): number {
  const height = (pitch: number): number =>
    layers.reduce((sum, layer) => sum + gridHeight(layer, width, pitch), 0);
  return PITCHES.find((pitch) => height(pitch) <= ROOM + ROOM_PER_LAYER * layers.length) ?? SMALLEST_PITCH;
}

function pitchBesideLabel(layer: Layer, width: number): number {
  const fits = (pitch: number): boolean =>
    pitch <= EASY_PITCH && gridHeight(layer, width, pitch) <= LABEL_HEIGHT;
  return PITCHES.find(fits) ?? SMALLEST_PITCH;
}

function neuronsIn(layer: Layer, cell: number): string {
  const first = cell * layer.perCell;
  const last = Math.min(layer.width, first + layer.perCell) - 1;
  return first === last ? `neuron ${first}` : `neurons ${first} to ${last}`;
}
