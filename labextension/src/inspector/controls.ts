/** The choice of input, the two sliders and the two switches. */

import { button, el, setText, titled } from "../shared/dom";
import { Slider } from "../shared/parts";
import type { Change, Network, Scene } from "./scene";

export function chooser(name: string, options: string[], onChoose: (at: number) => void): HTMLSelectElement {
  const select = Object.assign(el("select", "", ...options.map((text) => el("option", "", text))), {
    ariaLabel: name,
  });
  select.addEventListener("change", () => {
    onChoose(select.selectedIndex);
  });
  return select;
}

class Switch {
  readonly input = Object.assign(el("input"), { type: "checkbox", role: "switch" });
  readonly text = el("span");
  readonly element = el("label", "dxnb-switch", this.input, this.text);

  constructor(text: string, onFlip: (isOn: boolean) => void) {
    setText(this.text, text);
    this.input.addEventListener("change", () => {
      onFlip(this.input.checked);
    });
  }
}

export class Controls {
  readonly settings: HTMLElement;
  readonly switches: HTMLElement;
  private readonly input: HTMLSelectElement;
  private readonly amount: Slider;
  private readonly threshold: Slider;
  private readonly resets: Switch;
  private readonly compares: Switch;

  constructor({ inputs, amountName, notches: [least, most] }: Network, change: Change) {
    this.input = chooser("Input", inputs, (at) => {
      change("input", at);
    });
    const move = (text: string, name: string, by: number): HTMLElement =>
      Object.assign(
        titled(
          button(text, () => {
            this.input.selectedIndex = (this.input.selectedIndex + by + inputs.length) % inputs.length;
            change("input", this.input.selectedIndex);
          }),
          name,
        ),
        { ariaLabel: name },
      );
    const notches = { min: String(least), max: String(most) };
    this.amount = new Slider(
      amountName,
      "The size of the perturbation",
      notches,
      (notch) => {
        change("notch", notch);
      },
      "input",
    );
    this.amount.element.hidden = least === most;
    const hint = "A neuron is excitable above this share of its layer's largest value";
    this.threshold = new Slider(
      "Threshold",
      hint,
      { min: "0", max: "0.95", step: "0.05" },
      (share) => {
        change("threshold", share);
      },
      "input",
    );
    this.resets = new Switch("", (isOn) => {
      change("resets", isOn);
    });
    this.compares = new Switch("Beside the merely active", (isOn) => {
      change("compares", isOn);
    });
    this.resets.element.classList.add("dxnb-main-switch");
    const choice = el(
      "span",
      "dxnb-choice",
      "Input",
      move("‹", "Previous input", -1),
      this.input,
      move("›", "Next input", 1),
    );
    this.settings = el("div", "dxnb-settings", choice, this.amount.element, this.threshold.element);
    this.switches = el("div", "dxnb-settings", this.resets.element, this.compares.element);
  }

  /** While a command is on its way, the controls are ahead of the scene. */
  update(scene: Scene, isBusy: boolean): void {
    this.amount.show(scene.notch, scene.amount, isBusy);
    this.threshold.show(scene.threshold, String(scene.threshold), isBusy);
    const count = scene.nChosen.toLocaleString("en");
    setText(
      this.resets.text,
      `Reset the ${scene.nChosen === 1 ? "chosen neuron" : `${count} chosen neurons`}`,
    );
    if (isBusy) return;
    this.input.selectedIndex = scene.input;
    this.resets.input.checked = scene.resets;
    this.compares.input.checked = scene.compares;
  }
}
