/** One finding in a gallery. */

import { el, titled } from "./dom";
import { withThumbnail, type Thumbnail } from "./inputs";

export interface Card extends Thumbnail {
  label: string;
  description: string;
}

export function drawCard(card: Card): HTMLElement {
  return titled(
    withThumbnail(el("div", "", el("small", "", card.label)), card, card.description),
    card.description,
  );
}
