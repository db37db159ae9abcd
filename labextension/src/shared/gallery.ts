/** One finding in a gallery. */

import { pngUrl } from "./binary";
import { el, titled } from "./dom";

export interface Card {
  png: DataView;
  label: string;
  description: string;
}

export function drawCard({ png, label, description }: Card): HTMLElement {
  const picture = Object.assign(el("img"), { src: pngUrl(png), alt: description });
  return titled(el("div", "", picture, el("small", "", label)), description);
}
