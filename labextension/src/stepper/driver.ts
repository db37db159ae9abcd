/** Sends the kernel one command at a time, and keeps Play and Run all going. */

import type { Command, Scene } from "./scene";

export type Mode = "paused" | "playing" | "running";

const PLAY_INTERVAL = 450;
const REST_AFTER = 900;

export class Driver {
  mode: Mode = "paused";
  private waiting: Command[] = [];
  private ticket: string | null = null;
  private timer = 0;

  constructor(
    private readonly send: (message: object) => void,
    private readonly onChange: () => void,
  ) {}

  get isBusy(): boolean {
    return this.ticket !== null;
  }

  ask(command: Command): void {
    if (command.command !== "change") this.mode = "paused";
    // Of a slider's many positions, only the latest matters.
    const last = this.waiting.at(-1);
    if (last && isSameSlider(last, command)) this.waiting.pop();
    this.waiting.push(command);
    this.sendNext();
  }

  start(mode: "playing" | "running"): void {
    this.mode = mode;
    this.waiting.push({ command: mode === "playing" ? "step" : "run" });
    this.sendNext();
  }

  pause(): void {
    this.mode = "paused";
    this.waiting = [];
    if (!this.isBusy) this.rest();
    this.onChange();
  }

  /** A kernel that has gone will never answer. */
  stop(): void {
    clearTimeout(this.timer);
    [this.mode, this.waiting, this.ticket] = ["paused", [], null];
  }

  hear(ticket: string, scene: Scene | null, hasFailed: boolean): void {
    if (ticket !== this.ticket) return;
    this.ticket = null;
    // Play stops at the end of each seed, so that the moment can be looked at.
    const isOver = this.mode === "playing" ? scene?.outcome !== "unfinished" : scene?.isDone;
    if (hasFailed || isOver) this.mode = "paused";
    if (hasFailed) this.waiting = [];
    if (this.waiting.length) this.sendNext();
    else if (this.mode === "paused") this.rest();
    else this.after(this.mode === "playing" ? PLAY_INTERVAL : 0, this.start.bind(this, this.mode));
    this.onChange();
  }

  private sendNext(): void {
    const command = this.isBusy ? undefined : this.waiting.shift();
    if (command) {
      clearTimeout(this.timer);
      this.ticket = Math.random().toString(36).slice(2);
      this.send({ ...command, ticket: this.ticket });
    }
    this.onChange();
  }

  private rest(): void {
    this.after(REST_AFTER, () => {
      this.send({ command: "rest" });
    });
  }

  private after(delay: number, act: () => void): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(act, delay);
  }
}

function isSameSlider(earlier: Command, later: Command): boolean {
  if (earlier.command === "change" && later.command === "change") return earlier.name === later.name;
  return earlier.command === "scrub" && later.command === "scrub";
}
