/** One notebook's link to dxnb in its kernel. It never runs code there. */

import type { ISessionContext } from "@jupyterlab/apputils";
import { KernelMessage, type Kernel } from "@jupyterlab/services";
import { UUID, type JSONObject } from "@lumino/coreutils";
import { Signal } from "@lumino/signaling";

import { withBuffers } from "../shared/binary";
import { Activity } from "./activity";
import { COMM_PREFIX, PROTOCOL, TARGET, type Answer, type Message, type Order, type State } from "./protocol";

type Phase =
  "no kernel" | "other language" | "asking" | "silent" | "not loaded" | "versions differ" | "linked";

const PATIENCE = 15_000;
const LAG = 3000;
const LOST: Answer = { outcome: "failed", text: "The kernel's answer did not arrive.", code: "" };

export class Link {
  readonly changed = new Signal<this, void>(this);
  phase: Phase = "no kernel";
  state: State | null = null;
  kernelVersion = "";
  wasRestarted = false;
  /** The monitor that most recently got inputs. */
  latest = "";
  /** What the last action did. */
  answer: Answer | null = null;
  private commId = "";
  private timer = 0;
  private epoch = 0;
  private isRestarting = false;
  /** Each kernel process signs its messages with a session. One that is being restarted may still send some. */
  private session = "";
  private endedSession = "";
  private readonly waiting = new Map<string, { order: Order; resolve: (answer: Answer) => void }>();
  readonly activity = new Activity(() => {
    this.changed.emit();
  });

  constructor(private readonly context: ISessionContext) {
    context.kernelChanged.connect((_, { oldValue, newValue }) => {
      // The Restart command ends by announcing the same kernel as a new one.
      this.connect(newValue !== null && newValue === oldValue);
    });
    context.iopubMessage.connect((_, message) => {
      this.hear(message);
    });
    context.statusChanged.connect((_, status) => {
      this.follow(status);
    });
    context.connectionStatusChanged.connect((_, status) => {
      // Messages may have been lost while the network was away.
      if (status === "connected" && !this.isRestarting) void this.ask();
      this.changed.emit();
    });
    context.disposed.connect(() => {
      this.drop("no kernel");
    });
    this.connect(false);
  }

  get kernel(): Kernel.IKernelConnection | null {
    return this.context.session?.kernel ?? null;
  }

  get isBusy(): boolean {
    return this.kernel?.status === "busy" || this.activity.isRunningCell;
  }

  get isConnected(): boolean {
    return this.kernel?.connectionStatus === "connected";
  }

  get isWaiting(): boolean {
    return this.waiting.size > 0;
  }

  waitsFor({ command, id, monitor }: Order): boolean {
    return [...this.waiting.values()].some(
      ({ order }) => order.command === command && order.id === id && order.monitor === monitor,
    );
  }

  /** A busy kernel answers when its cell has ended. */
  order(order: Order): Promise<Answer> {
    return new Promise((resolve) => {
      const ticket = UUID.uuid4();
      this.waiting.set(ticket, { order, resolve });
      this.send({ ...order, ticket });
      this.changed.emit();
    });
  }

  /** Is dxnb loaded? The kernel's list of comms says. */
  async ask(): Promise<void> {
    const [kernel, epoch, earlier] = [this.kernel, this.epoch, [...this.waiting.keys()]];
    if (!kernel) return;
    if (!this.state) this.enter("asking");
    this.expectAnswer();
    try {
      const [isPython, reply] = await this.activity.probing(kernel, async () => {
        const isPython = (await kernel.info).language_info.name === "python";
        return [isPython, isPython ? await kernel.requestCommInfo({ target_name: TARGET }) : null] as const;
      });
      if (epoch !== this.epoch || reply?.header.session === this.endedSession) return;
      // The kernel answers in order, though on another channel. What is not here soon was lost on the way.
      window.setTimeout(() => {
        for (const ticket of earlier) this.settle(ticket, LOST);
      }, LAG);
      const content = reply?.content;
      const id = Object.keys(content?.status === "ok" ? content.comms : {}).find((key) =>
        key.startsWith(COMM_PREFIX),
      );
      [this.commId, this.session] = [id ?? this.commId, reply?.header.session ?? ""];
      if (this.commId) this.send({ command: "hello" });
      else this.enter(isPython ? "not loaded" : "other language");
    } catch {
      // It was restarted or shut down, and `follow` hears of that.
    }
  }

  private connect(isSameKernel: boolean): void {
    this.wasRestarted &&= isSameKernel;
    this.isRestarting = false;
    if (!isSameKernel) {
      this.kernel?.anyMessage.connect((_, args) => {
        this.activity.hear(args);
      });
    }
    this.drop("no kernel");
    // Messages are read from the kernel's broadcast. Without a target, JupyterLab would close the comm.
    this.kernel?.registerCommTarget(TARGET, () => undefined);
    void this.ask();
  }

  private follow(status: Kernel.Status): void {
    if (status === "restarting" || status === "autorestarting") {
      this.wasRestarted ||= this.commId !== "";
      [this.isRestarting, this.endedSession] = [true, this.session];
      this.drop("asking");
    } else if (status === "dead") {
      this.drop("no kernel");
    } else if (status === "idle" && this.isRestarting) {
      this.isRestarting = false;
      void this.ask();
    }
    this.changed.emit();
  }

  private drop(phase: Phase): void {
    this.epoch++;
    this.activity.forget();
    [this.state, this.answer, this.commId] = [null, null, ""];
    for (const ticket of this.waiting.keys()) this.settle(ticket, LOST);
    this.enter(phase);
  }

  private settle(ticket: string, answer: Answer): void {
    this.waiting.get(ticket)?.resolve(answer);
    this.waiting.delete(ticket);
  }

  private enter(phase: Phase): void {
    clearTimeout(this.timer);
    this.phase = phase;
    this.changed.emit();
  }

  private expectAnswer(): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => {
      if (this.phase !== "asking") return;
      if (this.kernel?.status === "idle" && !this.isBusy) this.enter("silent");
      else this.expectAnswer();
    }, PATIENCE);
  }

  private send(data: JSONObject): void {
    const kernel = this.kernel;
    const content = { comm_id: this.commId, data: { protocol: PROTOCOL, ...data } };
    const about = {
      msgType: "comm_msg",
      channel: "shell",
      session: kernel?.clientId ?? "",
      content,
    } as const;
    kernel?.sendShellMessage(KernelMessage.createMessage<KernelMessage.ICommMsgMsg<"shell">>(about));
  }

  /** A restart from another window is not announced to this one. */
  private isFromNewProcess({ header }: KernelMessage.IMessage): boolean {
    return this.commId !== "" && header.msg_type === "execute_input" && header.session !== this.session;
  }

  private hear(heard: KernelMessage.IMessage): void {
    if (this.isFromNewProcess(heard)) {
      this.follow("restarting");
      this.follow("idle");
    }
    const { comm_id: id, data } = heard.content as { comm_id?: string; data?: unknown };
    if (!id?.startsWith(COMM_PREFIX) || heard.header.session === this.endedSession) return;
    this.session = heard.header.session;
    if (heard.header.msg_type === "comm_close") {
      this.drop("not loaded");
      return;
    }
    this.commId = id;
    if (heard.header.msg_type !== "comm_msg") return;
    const message = withBuffers(data, heard.buffers ?? []) as Message;
    this.kernelVersion = message.version;
    if (message.protocol !== PROTOCOL || message.type === "refusal") {
      this.state = null;
      this.enter("versions differ");
    } else if (message.type === "answer") {
      this.settle(message.ticket, message);
      this.changed.emit();
    } else {
      const before = new Map(this.state?.monitors.map(({ id, inputs }) => [id, inputs]));
      this.latest =
        message.monitors.find(({ id, inputs }) => inputs > (before.get(id) ?? 0))?.id ?? this.latest;
      [this.state, this.wasRestarted] = [message, false];
      this.enter("linked");
    }
  }
}
