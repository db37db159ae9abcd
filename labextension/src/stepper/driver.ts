/** Keeps Play and Run all going, by asking for each next step. */

import { Courier } from "../shared/courier";
import type { Command, Scene } from "./scene";

type Mode = "paused" | "playing" | "running";

const PLAY_INTERVAL = 450;

function sliderOf(command: Command): string | null {
  if (command.command === "slide") return `slider ${command.column}`;
  return command.command === "change" ? command.name : command.command === "scrub" ? "timeline" : null;
}

export class Driver extends Courier<Command> {
  mode: Mode = "paused";

  constructor(
    send: (message: object) => void,
    onChange: () => void,
    private readonly scene: () => Scene | null,
  ) {
    super(send, onChange, sliderOf);
  }

  override ask(command: Command): void {
    if (command.command !== "change") this.mode = "paused";
    super.ask(command);
  }

  start(mode: "playing" | "running"): void {
    this.mode = mode;
    super.ask({ command: mode === "playing" ? "step" : "run" });
  }

  pause(): void {
    this.mode = "paused";
    this.waiting = this.waiting.filter(({ command }) => command === "change");
    if (!this.isBusy) this.idle();
    this.onChange();
  }

  override stop(): void {
    this.mode = "paused";
    super.stop();
  }

  protected override answered(hasFailed: boolean): void {
    // Play stops at the end of each seed, so that the moment can be looked at.
    const isOver = this.mode === "playing" ? this.scene()?.outcome !== "unfinished" : this.scene()?.isDone;
    if (hasFailed || isOver) this.mode = "paused";
    super.answered(hasFailed);
  }

  protected override idle(): void {
    if (this.mode === "paused") super.idle();
    else this.after(this.mode === "playing" ? PLAY_INTERVAL : 0, this.start.bind(this, this.mode));
  }
}
