/** The buttons that move the search, and the timeline. */

import { button, el, setText, titled } from "../shared/dom";
import type { Driver } from "./driver";
import type { Scene } from "./scene";

export class Transport {
  readonly element: HTMLElement;
  private readonly buttons: Record<"back" | "step" | "play" | "next" | "run", HTMLButtonElement>;
  private readonly timeline = Object.assign(el("input"), { type: "range", min: "0", ariaLabel: "Timeline" });
  private readonly position = el("span", "dxnb-position");

  constructor(private readonly driver: Driver) {
    const control = (text: string, hint: string, act: () => void): HTMLButtonElement =>
      titled(button(text, act), hint);
    const asking = (command: "back" | "step" | "next") => (): void => {
      driver.ask({ command });
    };
    this.buttons = {
      back: control("Back", "Undo one step", asking("back")),
      step: control("Step", "Take one step", asking("step")),
      play: control("Play", "Step until this seed ends", () => {
        if (driver.mode === "paused") driver.start("playing");
        else driver.pause();
      }),
      next: control("Next seed", "Finish this seed, and show the next", asking("next")),
      run: control("Run all", "Search all the seeds that are left", () => {
        driver.start("running");
      }),
    };
    this.buttons.play.classList.add("dxnb-play");
    this.timeline.addEventListener("input", () => {
      driver.ask({ command: "scrub", step: this.timeline.valueAsNumber });
    });
    this.element = el("div", "dxnb-transport", ...Object.values(this.buttons), this.timeline, this.position);
  }

  update(scene: Scene): void {
    const { back, step, play, next, run } = this.buttons;
    const isPaused = this.driver.mode === "paused";
    const hasEnded = scene.outcome !== "unfinished";
    back.ariaDisabled = String(!scene.canGoBack);
    step.ariaDisabled = String(hasEnded);
    play.ariaDisabled = String(hasEnded && isPaused);
    next.ariaDisabled = String(scene.isLastSeed);
    run.ariaDisabled = String(scene.isDone || this.driver.mode === "running");
    setText(play, isPaused ? "Play" : "Pause");
    const obvious = !isPaused ? play : hasEnded ? next : step;
    for (const one of [step, play, next])
      one.classList.toggle("dxnb-primary", one === obvious && !scene.isDone);
    this.timeline.max = String(scene.furthest);
    if (!this.driver.isBusy || !isPaused) this.timeline.value = String(scene.step);
    setText(this.position, `step ${scene.step} of at most ${scene.steps}`);
  }
}
