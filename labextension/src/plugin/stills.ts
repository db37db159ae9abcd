/** Keeps the still picture that is saved with each view current. dxnb/notebook/link/saving.py is the other end. */

import type { ICodeCellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { KernelMessage, type Kernel } from "@jupyterlab/services";
import { UUID } from "@lumino/coreutils";

import type { Link } from "./link";

const TARGET = "dxnb-stills";
const LONGEST_WAIT = 10_000; // For the kernel. After that the notebook is saved with the pictures that it has.

interface Tag {
  view: string;
  revision: number;
}

interface Still extends Tag {
  outputs: ICodeCellModel["outputs"];
  index: number;
}

function tagOf(metadata: Readonly<Record<string, unknown>>): Tag | undefined {
  return metadata.dxnb as Tag | undefined;
}

function stillsOf(panel: NotebookPanel): Still[] {
  const codeCells = [...(panel.model?.cells ?? [])].filter(({ type }) => type === "code") as ICodeCellModel[];
  return codeCells.flatMap(({ outputs }) =>
    Array.from({ length: outputs.length }, (_, index) => index).flatMap((index) => {
      const tag = tagOf(outputs.get(index).metadata);
      return tag ? [{ ...tag, outputs, index }] : [];
    }),
  );
}

/** Has the kernel send each still that is not at its revision here. */
async function requestStills(
  kernel: Kernel.IKernelConnection,
  revisions: Record<string, number>,
  subshellId: string | null,
): Promise<void> {
  const [id, about] = [UUID.uuid4(), { channel: "shell", session: kernel.clientId } as const];
  const open = KernelMessage.createMessage<KernelMessage.ICommOpenMsg<"shell">>({
    ...about,
    msgType: "comm_open",
    subshellId,
    content: { comm_id: id, target_name: TARGET, data: { revisions } },
  });
  await kernel.sendShellMessage(open).done;
  kernel.sendShellMessage(
    KernelMessage.createMessage<KernelMessage.ICommCloseMsg<"shell">>({
      ...about,
      msgType: "comm_close",
      content: { comm_id: id, data: {} },
    }),
  );
}

/** It waits for the clicks that were made, but never for a cell. */
async function updateStills(panel: NotebookPanel, link: Link): Promise<void> {
  const { kernel, activity } = link;
  const revisions = Object.fromEntries(stillsOf(panel).map(({ view, revision }) => [view, revision]));
  if (!kernel || !link.isConnected || link.phase !== "linked" || !Object.keys(revisions).length) return;
  if (!activity.isRunningCell) {
    await activity.widgetsHandled();
    await requestStills(kernel, revisions, null);
  } else if (kernel.supportsSubshells) {
    const { subshell_id } = (await kernel.requestCreateSubshell({}).done).content;
    await requestStills(kernel, revisions, subshell_id);
    kernel.requestDeleteSubshell({ subshell_id });
  }
}

export function keepStillsCurrent(panel: NotebookPanel, link: Link): void {
  // JupyterLab applies an update only to an output that this very page has seen arrive.
  panel.sessionContext.iopubMessage.connect((_, message) => {
    if (!KernelMessage.isUpdateDisplayDataMsg(message)) return;
    const { data, metadata } = message.content;
    const tag = tagOf(metadata);
    for (const { view, revision, outputs, index } of tag ? stillsOf(panel) : []) {
      if (view === tag?.view && revision !== tag.revision) {
        outputs.set(index, { output_type: "display_data", data, metadata });
      }
    }
  }, panel);

  const update = async (): Promise<void> => {
    const timeout = new Promise((resolve) => setTimeout(resolve, LONGEST_WAIT));
    await Promise.race([updateStills(panel, link), timeout]).catch(console.warn);
  };
  // The signal of a save comes too late to wait for the kernel.
  const { context } = panel;
  const [save, saveAs] = [context.save.bind(context), context.saveAs.bind(context)];
  context.save = () => update().then(save);
  context.saveAs = () => update().then(saveAs);
}
