/** Sends the kernel one command at a time. dxnb/notebook/widgets/commanded.py is the other end. */

export const REST_AFTER = 900;

export class Courier<Command extends object> {
  protected waiting: Command[] = [];
  private ticket: string | null = null;
  private timer = 0;

  /** `sliderOf` names the slider that a command comes from. Of its many positions, only the latest matters. */
  constructor(
    private readonly send: (message: object) => void,
    protected readonly onChange: () => void,
    private readonly sliderOf: (command: Command) => string | null,
  ) {}

  get isBusy(): boolean {
    return this.ticket !== null;
  }

  ask(command: Command): void {
    const [last, slider] = [this.waiting.at(-1), this.sliderOf(command)];
    if (last && slider !== null && slider === this.sliderOf(last)) this.waiting.pop();
    this.waiting.push(command);
    this.sendNext();
  }

  /** A kernel that has gone will never answer. */
  stop(): void {
    clearTimeout(this.timer);
    [this.waiting, this.ticket] = [[], null];
  }

  hear(ticket: string, hasFailed: boolean): void {
    if (ticket !== this.ticket) return;
    this.ticket = null;
    this.answered(hasFailed);
    if (this.waiting.length) this.sendNext();
    else this.idle();
    this.onChange();
  }

  protected answered(hasFailed: boolean): void {
    if (hasFailed) this.waiting = [];
  }

  /** After a pause, the kernel draws the still picture. */
  protected idle(): void {
    this.after(REST_AFTER, () => {
      this.send({ command: "rest" });
    });
  }

  protected sendNext(): void {
    const command = this.isBusy ? undefined : this.waiting.shift();
    if (command) {
      clearTimeout(this.timer);
      this.ticket = Math.random().toString(36).slice(2);
      this.send({ ...command, ticket: this.ticket });
    }
    this.onChange();
  }

  protected after(delay: number, act: () => void): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(act, delay);
  }
}
