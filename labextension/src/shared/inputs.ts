/** Inputs as images, tables, sentences and audio. dxnb/plots/input_views is the other end. */

import { dataUrl } from "./binary";
import { button, el, titled } from "./dom";

export interface Portrait {
  name: string;
  caption: string;
  /** Null for text, which is in the caption. */
  png: DataView | null;
  /** A WAV file. */
  sound: DataView | null;
}

interface Table {
  columns: string[];
  rows: string[][];
  caption: string;
}

/** Some of a sentence, as it was and as it is. */
type Run = [string, string];

/** Pictures side by side, or a table or a sentence in their place. */
export interface InputView {
  pictures: Portrait[];
  table: Table | null;
  passage: Run[] | null;
}

export interface Thumbnail {
  png: DataView | null;
  /** In place of a picture. */
  text: string;
  sound: DataView | null;
}

const LARGEST_BLOCKY = 64;

/** A small picture keeps its square pixels, and a large one is scaled smoothly. */
export function showPng(image: HTMLImageElement, png: DataView, alt: string): HTMLImageElement {
  const width = png.getUint32(16); // In the PNG's header.
  image.style.imageRendering = width > LARGEST_BLOCKY ? "auto" : "";
  return Object.assign(image, { src: dataUrl(png, "image/png"), alt });
}

/** One for the page: a second sound stops the first, and a redraw stops none. */
let speaker: HTMLAudioElement | undefined;

export function drawPlayer(name: string, sound: DataView, text = "▶ Listen"): HTMLElement {
  const player = button(
    text,
    () => {
      const audio = (speaker ??= new Audio());
      audio.onended?.(new Event("ended"));
      audio.onended = () => delete player.dataset.playing;
      audio.onplaying = () => (player.dataset.playing = String(audio.duration));
      audio.src = dataUrl(sound, "audio/wav");
      audio.play().catch((error: unknown) => {
        if (!(error instanceof DOMException && error.name === "AbortError"))
          player.textContent = "Cannot play";
      });
    },
    "dxnb-player",
  );
  return Object.assign(player, { ariaLabel: `Listen to ${name}` });
}

/** A long name wraps after an underscore rather than inside a word. */
function breakable(text: string): (Node | string)[] {
  return text.split(/(?<=_)/).flatMap((part) => [part, el("wbr")]);
}

export function drawTable({ columns, rows, caption }: Table): HTMLElement {
  // In a narrow view there is no room for the heading, so each cell names its column.
  const line = (cells: string[], tag: "th" | "td"): HTMLElement =>
    el("tr", "", ...cells.map((cell, at) => titled(el(tag, "", ...breakable(cell)), columns[at] ?? "")));
  const body = el("tbody", "", ...rows.map((row) => line(row, "td")));
  return el("table", "dxnb-table", el("caption", "", caption), el("thead", "", line(columns, "th")), body);
}

export function drawPortraits(portraits: Portrait[]): HTMLElement[] {
  return portraits.map(({ name, caption, png, sound }) => {
    const card = el("div", "", el("div", "dxnb-heading", name));
    if (png) card.append(showPng(el("img"), png, `${name}: ${caption}`));
    card.append(el(png ? "small" : "span", "", caption));
    if (sound) card.append(drawPlayer(name, sound));
    return card;
  });
}

export function drawSentence(runs: Run[]): HTMLElement {
  const parts = runs.flatMap(([before, after]): (Node | string)[] => {
    if (before === after) return [after];
    return [...(before ? [el("del", "", before)] : []), ...(after ? [el("ins", "", after)] : [])];
  });
  return Object.assign(el("p", "dxnb-passage", ...parts), { dir: "auto" });
}

export function drawInputView({ pictures, table, passage }: InputView): HTMLElement[] {
  if (passage) return [drawSentence(passage)];
  return table ? [drawTable(table)] : drawPortraits(pictures);
}

/** Around the labels that the card already holds. */
export function withThumbnail<E extends HTMLElement>(
  card: E,
  { png, text, sound }: Thumbnail,
  name: string,
): E {
  if (png) card.prepend(showPng(el("img"), png, name));
  if (text) card.append(el("small", "dxnb-excerpt", ...breakable(text)));
  if (sound) card.append(drawPlayer(name, sound, "▶"));
  return card;
}
