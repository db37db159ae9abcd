/** Neurons as the cells of a picture, and what it takes to draw them on a canvas. */

export interface Layer {
  key: string;
  kind: string;
  width: number;
  /** Neurons in one cell of the picture. */
  perCell: number;
}

export interface Place {
  layer: number;
  index: number;
}

export interface Palette {
  on: string;
  off: string;
  edge: string;
  focus: string;
  ink: string;
}

export type Box = [x: number, y: number, size: number];

export interface Glyph {
  /** The same for glyphs that draw alike. */
  key: string;
  draw: (context: CanvasRenderingContext2D, box: Box, level: number, palette: Palette) => void;
  inWords: (level: number) => string;
}

export function cellCount(layer: Layer): number {
  return Math.ceil(layer.width / layer.perCell);
}

export function paletteOf(element: Element): Palette {
  const style = getComputedStyle(element);
  const colour = (name: string): string => style.getPropertyValue(`--dxnb-${name}`);
  return {
    on: colour("on"),
    off: colour("off"),
    edge: colour("edge"),
    focus: colour("focus"),
    ink: colour("ink"),
  };
}

/** Sizes a canvas in CSS pixels, sharp on any screen, and clears it. */
export function freshContext(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D | null {
  canvas.width = Math.ceil(width * devicePixelRatio);
  canvas.height = Math.ceil(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context?.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
