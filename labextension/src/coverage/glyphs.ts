/** How one neuron is drawn. Its state shows in its shape as well as its colour. */

import { unpack } from "../shared/binary";
import type { Box, Glyph, Layer, Palette } from "../shared/cells";
import type { Colouring } from "../shared/neuronMap";
import type { Bits, Criterion, Figure } from "./scene";

interface Look {
  bits: Bits;
  unreachable: boolean;
}

const SMALLEST_OUTLINED = 7;

/** The filled part of a cell, from its foot (0) to its head (1). */
function filled(level: number, bits: Bits): [number, number] {
  if (bits === 2) return [level & 2 ? 0 : 0.5, level & 1 ? 1 : 0.5];
  return [0, bits === 1 ? level : level / 255];
}

function drawCell(
  context: CanvasRenderingContext2D,
  [x, y, size]: Box,
  level: number,
  look: Look,
  palette: Palette,
): void {
  const [foot, head] = filled(level, look.bits);
  const isOutlined = size >= SMALLEST_OUTLINED;
  if (head - foot < 1) {
    context.fillStyle = palette.off;
    context.fillRect(x, y, size, size);
  }
  if (isOutlined) {
    context.strokeStyle = level ? palette.on : palette.edge;
    context.strokeRect(x + 0.5, y + 0.5, size - 1, size - 1);
  }
  if (look.unreachable) {
    context.beginPath();
    context.moveTo(x, y + size);
    context.lineTo(x + size, y);
    context.stroke();
  }
  if (level) {
    const height = Math.max(isOutlined ? 1.5 : 0.5, (head - foot) * size);
    context.fillStyle = palette.on;
    context.fillRect(x, y + size * (1 - foot) - height, size, height);
  }
}

function inWords(level: number, look: Look, unit: string): string {
  if (look.unreachable) return "unreachable";
  if (look.bits === 2)
    return `${["no corner", "upper corner", "lower corner", "both corners"][level] ?? ""} hit`;
  if (look.bits === 1) return level ? "covered" : "not covered";
  if (level === 0 || level === 255) return `${level ? "all" : "no"} ${unit} hit`;
  return `about ${Math.min(99, Math.max(1, Math.round(level / 2.55)))}% of ${unit} hit`;
}

/** Example levels, each with its caption. */
function legendOf(bits: Bits, unit: string): [number, string][] {
  if (bits === 2)
    return [
      [0, "no corner"],
      [2, "lower"],
      [1, "upper"],
      [3, "both"],
    ];
  if (bits === 1)
    return [
      [0, "not covered"],
      [1, "covered"],
    ];
  return [
    [0, `no ${unit} hit`],
    [128, "half"],
    [255, "all"],
  ];
}

/** A cell that fills up with its level, from 0 to 255. */
export function shareGlyph(words: Glyph["inWords"]): Glyph {
  return {
    key: "share",
    draw: (context, box, level, palette) => {
      drawCell(context, box, level, { bits: 8, unreachable: false }, palette);
    },
    inWords: words,
  };
}

export function colouring(layers: Layer[], criterion?: Criterion, figure?: Figure): Colouring {
  const bits = figure?.cells?.bits ?? 1;
  const glyph = (unreachable: boolean): Glyph => ({
    key: JSON.stringify([bits, unreachable]),
    draw: (context, box, level, palette) => {
      drawCell(context, box, level, { bits, unreachable }, palette);
    },
    inWords: (level) => (criterion ? inWords(level, { bits, unreachable }, criterion.unit) : ""),
  });
  const legend = (criterion ? legendOf(bits, criterion.unit) : []).map(([level, caption]) => ({
    glyph: glyph(false),
    level,
    caption,
  }));
  if (criterion?.unreachable.length) legend.push({ glyph: glyph(true), level: 0, caption: "unreachable" });
  return {
    levels: figure?.cells ? unpack(figure.cells.data, bits) : new Uint8Array(),
    glyphs: layers.map(({ key }) => glyph(criterion?.unreachable.includes(key) ?? false)),
    figures: figure?.layers ?? [],
    legend,
  };
}
