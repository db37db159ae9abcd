/** The gallery of findings, what can be done with the one that is shown, and the code that reproduces them. */

import { Copier } from "../shared/copier";
import { button, el, keepingFocus, keyed, setText } from "../shared/dom";
import { drawCard } from "../shared/gallery";
import type { Command, Finding, Gallery, Scene } from "./scene";

export class Findings {
  readonly element: HTMLElement;
  private readonly title = el("span", "dxnb-heading");
  private readonly cards = el("div", "dxnb-gallery");
  private readonly all = new Copier("Copy as code", "Copied. It runs all the seeds.");
  private readonly one = new Copier("Copy this finding as code");
  private readonly verdict = el("b");
  private readonly inspect = el("span", "dxnb-actions");
  private readonly finding: HTMLElement;
  private shown: Gallery | null = null;
  private chosen: Finding | null = null;

  constructor(private readonly ask: (command: Command) => void) {
    const buttons = el("span", "dxnb-actions", this.inspect, this.one.button, this.one.status);
    const actions = el("div", "dxnb-actions", this.verdict, buttons);
    this.finding = el("div", "dxnb-chosen-finding", actions, this.one.code);
    this.element = el(
      "div",
      "dxnb-findings",
      el("div", "dxnb-actions", this.title, this.all.status, this.all.button),
      this.cards,
      this.finding,
      this.all.code,
    );
  }

  update(gallery: Gallery | null, { code, finding }: Scene, hasKernel: boolean): void {
    this.all.set(code);
    this.inspect.inert = !hasKernel;
    keepingFocus(this.element, () => {
      if (gallery && gallery !== this.shown) this.drawGallery(gallery);
      if (finding && finding !== this.chosen) this.drawFinding(finding);
    });
    this.finding.hidden = !finding;
    for (const opener of this.cards.querySelectorAll<HTMLElement>(".dxnb-opener"))
      opener.ariaPressed = String(opener.dataset.key === `seed ${finding?.seed ?? ""}`);
  }

  private drawGallery(gallery: Gallery): void {
    this.shown = gallery;
    setText(this.title, gallery.title);
    const cards = gallery.items.map(({ seed, who, cause, ...item }) => {
      const card = drawCard(item);
      const remarks = [who, item.png ? cause : ""].filter(Boolean);
      card.querySelector("small")?.after(...remarks.map((text) => el("small", "dxnb-cause", text)));
      // It lies over the card, since a button cannot hold the one that plays a sound.
      const opener = button(
        "",
        () => {
          this.ask({ command: "reopen", seed });
        },
        "dxnb-opener",
      );
      opener.ariaLabel = `Reopen: ${item.description}`;
      card.append(keyed(opener, `seed ${seed}`));
      return card;
    });
    this.cards.replaceChildren(...cards);
  }

  private drawFinding(finding: Finding): void {
    this.chosen = finding;
    setText(this.verdict, finding.verdict);
    this.one.set(finding.code);
    const buttons = finding.models.map(({ model, name }) => {
      const inspect = (): void => {
        this.ask({ command: "inspect", model });
      };
      return keyed(button(`Open ${name} in the inspector`, inspect, "dxnb-primary"), `model ${model}`);
    });
    this.inspect.replaceChildren(...buttons);
  }
}
