/** Pieces of a view that are built once and filled in at each update. */

import { el, setText } from "./dom";

export class Section {
  readonly heading = el("div", "dxnb-heading");
  readonly body = el("div");
  readonly element: HTMLElement;

  constructor(className: string) {
    this.element = el("div", className, this.heading, this.body);
  }

  show(title: string, children: Node[]): void {
    setText(this.heading, title);
    this.body.replaceChildren(...children);
  }
}

export class Picture {
  readonly image = Object.assign(el("img"), { draggable: false });
  readonly frame = el("div", "dxnb-frame", this.image);
  readonly name = el("div", "dxnb-heading");
  readonly caption = el("small");
  readonly player = el("div");
  readonly element = el("div", "", this.name, this.frame, this.caption, this.player);
}

export class Slider {
  readonly element: HTMLElement;
  readonly input = el("input");
  private readonly text = el("span", "dxnb-setting-value");

  /** `event` is "input" to hear of each position while it is dragged. */
  constructor(
    name: string,
    hint: string,
    range: Record<string, string>,
    onSet: (value: number) => void,
    event: "change" | "input" = "change",
  ) {
    Object.assign(this.input, { type: "range", ariaLabel: name, ...range });
    this.input.addEventListener(event, () => {
      onSet(this.input.valueAsNumber);
    });
    this.element = Object.assign(el("label", "", name, this.input, this.text), { title: hint });
  }

  /** While it is dragged, or a move is on its way, it is ahead of the kernel. */
  show(value: number, text: string, isAhead = false): void {
    if (!isAhead && !this.input.matches(":active")) this.input.value = String(value);
    this.input.ariaValueText = text;
    setText(this.text, text);
  }
}

/** The sentence that says what has just happened, and under it any error. */
export class Story {
  private readonly headline = el("b");
  private readonly sentence = el("span");
  readonly element = Object.assign(el("div", "dxnb-story", this.headline, " ", this.sentence), {
    role: "status",
  });
  readonly error = Object.assign(el("div", "dxnb-error"), { role: "alert" });

  tell({ headline, sentence }: { headline: string; sentence: string }): void {
    setText(this.headline, headline);
    setText(this.sentence, sentence);
  }
}
