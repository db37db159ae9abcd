/** The gallery of findings, and the code that reproduces them. */

import { button, el, setText } from "../shared/dom";
import { drawCard } from "../shared/gallery";
import type { Gallery } from "./scene";

export class Findings {
  readonly element: HTMLElement;
  private readonly title = el("span", "dxnb-heading");
  private readonly cards = el("div", "dxnb-gallery");
  private readonly code = el("pre", "dxnb-code");
  private readonly copied = Object.assign(el("small"), { role: "status" });
  private shown: Gallery | null = null;

  constructor() {
    this.code.hidden = true;
    const copy = button("Copy as code", () => void this.copy());
    this.element = el(
      "div",
      "dxnb-findings",
      el("div", "", this.title, this.copied, copy),
      this.cards,
      this.code,
    );
  }

  update(gallery: Gallery | null, code: string): void {
    if (code !== this.code.textContent) setText(this.copied, "");
    setText(this.code, code);
    if (!gallery || gallery === this.shown) return;
    this.shown = gallery;
    setText(this.title, gallery.title);
    const cards = gallery.items.map((item) => {
      const card = drawCard(item);
      if (item.cause && item.png) card.querySelector("small")?.after(el("small", "dxnb-cause", item.cause));
      return card;
    });
    this.cards.replaceChildren(...cards);
  }

  private async copy(): Promise<void> {
    this.code.hidden = false;
    try {
      await navigator.clipboard.writeText(this.code.textContent);
      setText(this.copied, "Copied. It runs all the seeds.");
    } catch {
      // A page that is not served securely has no clipboard.
      getSelection()?.selectAllChildren(this.code);
      setText(this.copied, "Selected below: copy it with the keyboard.");
    }
  }
}
