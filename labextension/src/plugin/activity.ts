/**
 * What a notebook's kernel is working on. JupyterLab's own status does not tell: it is "unknown" after a reload,
 * and "idle" after a widget's message that was handled beside a running cell.
 */

import { KernelAPI, KernelMessage, type Kernel } from "@jupyterlab/services";
import { PromiseDelegate } from "@lumino/coreutils";

const LONGEST_CLICK = 5000;

function isCell(request: Partial<KernelMessage.IHeader>): boolean {
  return request.msg_type === "execute_request" && !request.subshell_id;
}

export class Activity {
  private hasSeenCellStart = false;
  /** A request of ours that is still in the kernel's queue. */
  private probe: { isBehindCell: boolean } | null = null;
  /** The comm messages, such as clicks in a view, that the kernel has yet to finish with. */
  private readonly unhandled = new Map<string, PromiseDelegate<void>>();

  constructor(private readonly onChange: () => void) {}

  get isRunningCell(): boolean {
    return this.hasSeenCellStart || (this.probe?.isBehindCell ?? false);
  }

  /** The kernel has changed, or messages may have been lost. */
  forget(): void {
    [this.hasSeenCellStart, this.probe] = [false, null];
    for (const delegate of this.unhandled.values()) delegate.resolve();
    this.unhandled.clear();
  }

  /** A cell that began before this page was listening shows only in that `request` gets no reply. */
  async probing<T>(kernel: Kernel.IKernelConnection, request: () => Promise<T>): Promise<T> {
    this.forget();
    const probe = { isBehindCell: false };
    this.probe = probe;
    KernelAPI.getKernelModel(kernel.id, kernel.serverSettings).then(
      (model) => {
        probe.isBehindCell ||= model?.execution_state === "busy";
        this.onChange();
      },
      () => undefined, // The connection's own status shows that the server is away.
    );
    try {
      return await request();
    } finally {
      if (this.probe === probe) this.probe = null;
      this.onChange();
    }
  }

  hear({ msg: message, direction }: Kernel.IAnyMessageArgs): void {
    if (direction === "send") {
      if (isCell(message.header)) this.hasSeenCellStart = true;
      if (message.header.msg_type === "comm_msg")
        this.unhandled.set(message.header.msg_id, new PromiseDelegate());
      return;
    }
    const parent: Partial<KernelMessage.IHeader> = message.parent_header;
    const isFromCell = isCell(parent);
    const wasRunning = this.isRunningCell;
    if (isFromCell && this.probe) this.probe.isBehindCell = true;
    if (KernelMessage.isStatusMsg(message)) {
      const isBusy = message.content.execution_state === "busy";
      if (isFromCell) this.hasSeenCellStart = isBusy;
      if (!isBusy && parent.msg_id) {
        this.unhandled.get(parent.msg_id)?.resolve();
        this.unhandled.delete(parent.msg_id);
      }
    }
    if (wasRunning !== this.isRunningCell) this.onChange();
  }

  /** Resolves when the kernel has handled the messages that widgets have sent so far. */
  async widgetsHandled(): Promise<void> {
    const waiting = [...this.unhandled];
    const timeout = new Promise((resolve) => setTimeout(resolve, LONGEST_CLICK));
    await Promise.race([Promise.all(waiting.map(([, { promise }]) => promise)), timeout]);
    for (const [id] of waiting) this.unhandled.delete(id); // One that was lost must not delay every save.
  }
}
