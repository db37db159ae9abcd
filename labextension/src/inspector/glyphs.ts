/** How a neuron's share or activation is drawn. Its sign and its marks show in shape as well as colour. */

import type { Box, Glyph, Palette } from "../shared/cells";
import type { Colouring } from "../shared/neuronMap";

/** What a cell's byte holds: its size against the layer's largest, and three flags. */
const [SIZE, NEGATIVE, MARKED, CHOSEN] = [31, 32, 64, 128];
const SMALLEST_MARKED = 6;

function drawCell(
  context: CanvasRenderingContext2D,
  [x, y, size]: Box,
  level: number,
  palette: Palette,
  positive: string,
): void {
  const [isSmall, middle] = [size < SMALLEST_MARKED, size / 2];
  context.fillStyle = palette.off;
  context.fillRect(x, y, size, size);
  context.globalAlpha = (level & SIZE) / SIZE;
  context.fillStyle = level & NEGATIVE ? palette.on : positive;
  context.fillRect(x, y, size, size);
  context.globalAlpha = 1;
  context.fillStyle = context.strokeStyle = palette.ink;
  if (level & MARKED) {
    context.beginPath();
    context.arc(x + middle, y + middle, isSmall ? middle : size / 5, 0, 2 * Math.PI);
    context.fill();
  } else if (level & NEGATIVE && (level & SIZE) > SIZE / 8 && !isSmall) {
    context.fillRect(x + size / 4, y + middle - 0.5, middle, 1);
  }
  if (level & CHOSEN && !isSmall) {
    context.lineWidth = 1.5;
    context.strokeRect(x + 0.75, y + 0.75, size - 1.5, size - 1.5);
  }
}

function glyph(isShare: boolean): Glyph {
  return {
    key: String(isShare),
    draw: (context, box, level, palette) => {
      drawCell(context, box, level, palette, isShare ? palette.focus : "#009e73");
    },
    inWords: (level) => {
      const percent = `about ${Math.round((100 * (level & SIZE)) / SIZE)}% of the layer's largest`;
      const way = !isShare
        ? level & NEGATIVE
          ? "below 0, "
          : ""
        : level & NEGATIVE
          ? "lowers the loss, "
          : "raises the loss, ";
      const marks = [
        level & MARKED ? (isShare ? "; excitable" : "; among the most active") : "",
        level & CHOSEN ? "; chosen" : "",
      ];
      return (level & SIZE ? way + percent : isShare ? "no share" : "at 0") + marks.join("");
    },
  };
}

export function colouring(levels: Uint8Array, figures: string[], isShare: boolean): Colouring {
  const own = glyph(isShare);
  const entries: [number, string][] = isShare
    ? [
        [SIZE, "raises the loss"],
        [SIZE | NEGATIVE, "lowers it"],
        [SIZE | MARKED, "excitable"],
        [CHOSEN, "chosen"],
      ]
    : [
        [SIZE, "above 0"],
        [SIZE | NEGATIVE, "below 0"],
        [SIZE | MARKED, "most active: as many as are excitable"],
      ];
  const legend = entries.map(([level, caption]) => ({ glyph: own, level, caption }));
  return { levels, glyphs: figures.map(() => own), figures, legend };
}
