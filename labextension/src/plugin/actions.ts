/** What the sidebar's buttons and the palette's commands do. */

import { Dialog, InputDialog, showDialog } from "@jupyterlab/apputils";

import { insertCell, runAsCell } from "./cells";
import type { Link } from "./link";
import type { Action, Answer, Order } from "./protocol";
import { chooseScan } from "./scanning";
import type { Workspace } from "./workspace";

const TOO_BUSY: Answer = {
  outcome: "failed",
  text: "A reset would wait for every queued cell, and erase their inputs too. Click again when the kernel is idle.",
  code: "",
};

/** Those models or results that the action applies to, by id. */
export function targetsOf(link: Link | null, action: Action): Map<string, string> {
  const { models = [], monitors = [], results = [] } = link?.state ?? {};
  const fitting = models.filter(({ id, expression }) =>
    action === "scan" ? expression : monitors.some(({ model }) => model === id) !== (action === "attach"),
  );
  const named = fitting.map(({ id, expression, name }) => [id, expression || name] as const);
  return new Map([
    ...named,
    ...(action === "save" ? results : []).map(({ id, expression }) => [id, expression] as const),
  ]);
}

async function chooseTarget(targets: Map<string, string>, action: Action): Promise<string | undefined> {
  const [ids, names] = [[...targets.keys()], [...targets.values()]];
  const items = names.map((name, at) => (names.indexOf(name) === at ? name : `${name} (${at + 1})`));
  if (ids.length < 2) return ids[0];
  const { value } = await InputDialog.getItem({
    title: action === "save" ? "Save which?" : "Which model?",
    items,
  });
  return ids[items.indexOf(value ?? "")];
}

async function save(link: Link, order: Order, name: string): Promise<Answer | null> {
  const stem = name.match(/[\p{L}\p{N}_]+/gu)?.join("-") ?? "result";
  const { value } = await InputDialog.getText({
    title: `Save ${name}`,
    label: "File name, from the kernel's folder",
    text: `${stem}.dxnb`,
    selectionRange: stem.length,
    okLabel: "Save",
  });
  if (!value?.trim()) return null;
  const path = value.trim().endsWith(".dxnb") ? value.trim() : `${value.trim()}.dxnb`;
  const answer = await link.order({ ...order, path });
  if (answer.outcome !== "exists") return answer;
  const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label: "Replace" })];
  const { button } = await showDialog({
    title: "Replace the file?",
    body: answer.text,
    buttons,
    defaultButton: 0,
  });
  return button.accept ? link.order({ ...order, path, replace: true }) : null;
}

/** Without an id, the user is asked which. Says whether anything was done. */
export async function act(
  workspace: Workspace,
  command: Action,
  id?: string,
  monitor?: string,
): Promise<boolean> {
  const { notebook, link } = workspace;
  const targets = targetsOf(link, command);
  id ??= await chooseTarget(targets, command);
  if (!notebook || !link || !id) return false;
  const order = { command, id, ...(monitor ? { monitor } : {}) };
  if (link.waitsFor(order)) return false; // A double click.
  const answer =
    command === "reset" && link.isBusy
      ? TOO_BUSY
      : await (command === "save" ? save(link, order, targets.get(id) ?? "") : link.order(order));
  if (!answer) return false;
  if (answer.dataSets) {
    const line = await chooseScan(answer.dataSets);
    if (line && !notebook.isDisposed) void runAsCell(notebook, line);
    return line !== null;
  }
  const inserts = workspace.settings.insertCells && answer.code !== "" && !notebook.isDisposed;
  if (inserts) insertCell(notebook, answer.code);
  link.answer = inserts ? { ...answer, code: "" } : answer;
  link.changed.emit();
  return answer.outcome === "done";
}
