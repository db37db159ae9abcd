/** Adds cells to a notebook, so that it records what the sidebar did. */

import { NotebookActions, type Notebook, type NotebookPanel } from "@jupyterlab/notebook";

const LOAD = "%load_ext dxnb";

/** In each notebook, the cell that was last run or inserted. */
const latest = new WeakMap<Notebook, Notebook["activeCell"]>();

export function followExecutions(): void {
  NotebookActions.executed.connect((_, { notebook, cell }) => {
    if (cell.model.type === "code") latest.set(notebook, cell);
  });
}

/** After the cell that ran last, where Run All will do it at the same point. */
export function insertCell(panel: NotebookPanel, code: string): void {
  const notebook = panel.content;
  const place = notebook.widgets.findIndex((cell) => cell === latest.get(notebook));
  if (place >= 0) notebook.activeCellIndex = place;
  notebook.deselectAll();
  const active = notebook.activeCell?.model;
  if (active?.type !== "code" || active.sharedModel.getSource()) NotebookActions.insertBelow(notebook);
  if (notebook.activeCell?.model.type !== "code") NotebookActions.changeCellType(notebook, "code");
  notebook.activeCell?.model.sharedModel.setSource(code);
  latest.set(notebook, notebook.activeCell);
}

export async function runAsCell(panel: NotebookPanel, code: string): Promise<void> {
  insertCell(panel, code);
  await NotebookActions.run(panel.content, panel.sessionContext);
}

/** In a cell that the user can see: the notebook's own, if it has one that does only that. */
export async function loadDxnb(panel: NotebookPanel): Promise<void> {
  const notebook = panel.content;
  const own = notebook.widgets.findIndex(
    ({ model }) => model.type === "code" && model.sharedModel.getSource().trim() === LOAD,
  );
  if (own < 0) insertCell(panel, LOAD);
  else notebook.activeCellIndex = own;
  notebook.deselectAll();
  await NotebookActions.run(notebook, panel.sessionContext);
}
