/** The constraint, the step size and the two weights. */

import { el, setText } from "../shared/dom";
import { Slider } from "../shared/parts";
import type { Driver } from "./driver";
import type { Settings } from "./scene";

export class SettingsBar {
  readonly element: HTMLElement;
  private readonly kind = Object.assign(el("select"), { ariaLabel: "Constraint" });
  private readonly amount = Object.assign(el("input"), { type: "number", min: "0" });
  private readonly amountName = el("span");
  private readonly amountUnit = el("span");
  private readonly amountField = el("label", "", this.amountName, this.amount, this.amountUnit);
  private readonly sliders: Record<"step" | "lambda1" | "lambda2", Slider>;
  /** What the kernel has, or has been sent. Anything else is being typed. */
  private knownAmount = "";

  constructor(private readonly driver: Driver) {
    const change = (name: string, value: string | number | null): void => {
      driver.ask({ command: "change", name, value });
    };
    this.kind.addEventListener("change", () => {
      change("kind", this.kind.value);
    });
    this.amount.addEventListener("change", () => {
      change("amount", this.amount.value ? this.amount.valueAsNumber : null);
      this.knownAmount = this.amount.value;
    });
    const [logarithmic, weight] = [
      { min: "-3", max: "0", step: "0.05" },
      { min: "0", max: "5", step: "0.1" },
    ];
    this.sliders = {
      step: new Slider("Step size", "How far a step moves a typical value", logarithmic, (power) => {
        change("stepShare", 10 ** power);
      }),
      lambda1: new Slider("λ1", "", weight, change.bind(null, "lambda1")),
      lambda2: new Slider(
        "λ2",
        "The weight of raising uncovered neurons",
        weight,
        change.bind(null, "lambda2"),
      ),
    };
    const sliders = Object.values(this.sliders).map((slider) => slider.element);
    this.element = el(
      "div",
      "dxnb-settings",
      el("label", "", "Constraint", this.kind),
      this.amountField,
      ...sliders,
    );
  }

  update(settings: Settings): void {
    const { kinds, kind, amount, stepShare, stepText, lambda1, lambda2, hasStepSize, hasNeurons } = settings;
    if (this.kind.length !== kinds.length)
      this.kind.replaceChildren(...kinds.map((name) => el("option", "", name)));
    if (this.driver.isBusy) return;
    this.kind.value = kind;
    this.amountField.hidden = !amount;
    setText(this.amountName, amount?.name ?? "");
    setText(this.amountUnit, amount?.unit ?? "");
    if (amount && (document.activeElement !== this.amount || this.amount.value === this.knownAmount)) {
      this.knownAmount = this.amount.value = String(Number(amount.value.toPrecision(4)));
      this.amount.step = String(
        amount.name === "size" ? 1 : 10 ** Math.floor(Math.log10(amount.value) - 0.5),
      );
    }
    this.sliders.step.element.hidden = !hasStepSize;
    if (hasStepSize) this.sliders.step.show(Math.log10(stepShare), stepText);
    // Only `sense` has no λ2.
    this.sliders.lambda1.element.title = `The weight of ${lambda2 === null ? "the loss" : "lowering the target model"}`;
    this.sliders.lambda1.show(lambda1, String(lambda1));
    this.sliders.lambda2.element.hidden = lambda2 === null || !hasNeurons;
    this.sliders.lambda2.show(lambda2 ?? 0, String(lambda2));
  }
}
