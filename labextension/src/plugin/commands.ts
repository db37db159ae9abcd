/** The commands of the palette and the launcher. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Notification, showErrorMessage } from "@jupyterlab/apputils";

import { act, targetsOf } from "./actions";
import { loadDxnb } from "./cells";
import { icon } from "./icon";
import type { Action, Order } from "./protocol";
import { request } from "./server";
import type { Workspace } from "./workspace";

const LABELS: Record<Action, string> = {
  scan: "Scan a Model…",
  attach: "Attach a Coverage Monitor…",
  detach: "Detach a Coverage Monitor…",
  reset: "Reset a Coverage Monitor…",
  save: "Save Coverage or a Result…",
};

function takes(properties: Record<string, { type: string }> = {}): {
  args: { type: string; properties: typeof properties };
} {
  return { args: { type: "object", properties } };
}

async function openCourse(app: JupyterFrontEnd, folder: string): Promise<void> {
  try {
    const response = await request(app.serviceManager.serverSettings, "course", {
      method: "POST",
      body: JSON.stringify({ folder }),
    });
    const copy = (await response.json()) as { folder: string; first: string; kept: number };
    if (copy.kept)
      Notification.info(`Your notebooks in ${copy.folder} were left as they are.`, { autoClose: 5000 });
    if (app.commands.hasCommand("filebrowser:go-to-path")) {
      await app.commands.execute("filebrowser:go-to-path", { path: copy.folder, dontShowBrowser: true });
    }
    await app.commands.execute("docmanager:open", { path: copy.first });
  } catch (error) {
    await showErrorMessage("The course could not be copied", error as Error);
  }
}

/** Gives their ids. `folder` is the file browser's. */
export function addCommands(
  app: JupyterFrontEnd,
  workspace: Workspace,
  sidebarId: string,
  folder: () => string,
): string[] {
  const { commands } = app;
  const showSidebar = (): void => {
    app.shell.activateById(sidebarId);
  };
  commands.addCommand("dxnb:show-sidebar", {
    label: "Show Model Coverage",
    describedBy: takes(),
    execute: showSidebar,
  });
  commands.addCommand("dxnb:load", {
    label: "Load dxnb in This Notebook",
    describedBy: takes(),
    isEnabled: () => workspace.link?.phase === "not loaded",
    execute: async () => {
      const { notebook, link } = workspace;
      if (notebook) await loadDxnb(notebook);
      if (link?.phase === "not loaded") await link.ask();
    },
  });
  commands.addCommand("dxnb:open-course", {
    label: ({ isLauncher }) => (isLauncher ? "dxnb Course" : "Open the dxnb Course"),
    caption: "Copy the course's notebooks into this folder, and open the first",
    icon: ({ isLauncher }) => (isLauncher ? icon : undefined),
    describedBy: takes({ cwd: { type: "string" }, isLauncher: { type: "boolean" } }),
    execute: ({ cwd }) => openCourse(app, typeof cwd === "string" ? cwd : folder()),
  });
  const actions = Object.keys(LABELS) as Action[];
  for (const action of actions) {
    commands.addCommand(`dxnb:${action}`, {
      label: LABELS[action],
      describedBy: takes({ id: { type: "string" }, monitor: { type: "string" } }),
      isEnabled: () => targetsOf(workspace.link, action).size > 0,
      execute: async (args) => {
        const { id, monitor } = args as Partial<Order>;
        if (!id) showSidebar(); // It holds the answer.
        const isDone = await act(workspace, action, id, monitor);
        if (isDone && action === "save" && commands.hasCommand("filebrowser:refresh"))
          await commands.execute("filebrowser:refresh");
      },
    });
  }
  return ["show-sidebar", "load", ...actions, "open-course"].map((name) => `dxnb:${name}`);
}
