/** Keeps a card for each item, in the items' order. */

import { el, keepingFocus } from "./dom";

export class Deck<Item extends { id: string | number }, Card extends { element: HTMLElement }> {
  readonly element = el("div");
  private cards = new Map<Item["id"], Card>();

  constructor(private readonly make: (item: Item) => Card) {}

  update(items: Item[], fill: (card: Card, item: Item) => void): void {
    const dealt = items.map((item) => [item, this.cards.get(item.id) ?? this.make(item)] as const);
    this.cards = new Map(dealt.map(([{ id }, card]) => [id, card]));
    const [elements, now] = [dealt.map(([, card]) => card.element), this.element.children];
    if (elements.length !== now.length || elements.some((element, at) => element !== now[at])) {
      keepingFocus(this.element, () => {
        this.element.replaceChildren(...elements);
      });
    }
    for (const [item, card] of dealt) fill(card, item);
  }
}
