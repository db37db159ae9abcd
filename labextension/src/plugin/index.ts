/** The JupyterLab extension: the sidebar with its badges and status item, and the viewer of `.dxnb` files. */

import { ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, WidgetTracker } from "@jupyterlab/apputils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { INotebookTracker } from "@jupyterlab/notebook";
import { ISettingRegistry } from "@jupyterlab/settingregistry";
import { IStatusBar } from "@jupyterlab/statusbar";

import { FACTORY, registerViewer, type Viewer } from "../viewer/document";
import { followExecutions } from "./cells";
import { showBadges } from "./badges";
import { addCommands } from "./commands";
import { Sidebar } from "./sidebar";
import { StatusItem } from "./status";
import { keepStillsCurrent } from "./stills";
import "./style.css";
import { Workspace, type Settings } from "./workspace";

const COMMANDS = { load: "dxnb:load", kernel: "notebook:change-kernel", course: "dxnb:open-course" };

const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: "dxnb:plugin",
  description: "Keeps the coverage of the active notebook's models in sight.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, IDefaultFileBrowser, ILauncher, ILayoutRestorer, ISettingRegistry, IStatusBar],
  activate: (
    app,
    tracker: INotebookTracker,
    palette: ICommandPalette | null,
    files: IDefaultFileBrowser | null,
    launcher: ILauncher | null,
    restorer: ILayoutRestorer | null,
    registry: ISettingRegistry | null,
    statusBar: IStatusBar | null,
  ) => {
    const workspace = new Workspace(tracker);
    const sidebar = new Sidebar(
      workspace,
      (action, id, monitor) => void app.commands.execute(`dxnb:${action}`, { id, monitor }),
      (remedy) => void (remedy === "ask" ? workspace.link?.ask() : app.commands.execute(COMMANDS[remedy])),
    );
    app.shell.add(sidebar, "right", { rank: 200 });
    restorer?.add(sidebar, sidebar.id);

    for (const command of addCommands(app, workspace, sidebar.id, () => files?.model.path ?? "")) {
      palette?.addItem({ command, category: "dxnb" });
    }
    launcher?.add({ command: "dxnb:open-course", args: { isLauncher: true }, category: "Other", rank: 10 });

    const item = new StatusItem(workspace, () => void app.commands.execute("dxnb:show-sidebar"));
    const isActive = (): boolean => item.isActive;
    statusBar?.registerStatusItem("dxnb:status", {
      item,
      align: "left",
      rank: 5,
      isActive,
      activeStateChanged: workspace.changed,
    });

    workspace.linked.connect((_, [panel, link]) => {
      showBadges(panel, link, workspace);
      keepStillsCurrent(panel, link);
    });
    followExecutions();
    workspace.start();
    void registry?.load(sidebarPlugin.id).then((settings) => {
      const apply = (): void => {
        workspace.configure(settings.composite as unknown as Settings);
      };
      settings.changed.connect(apply);
      apply();
    });
  },
};

const viewerPlugin: JupyterFrontEndPlugin<void> = {
  id: "dxnb:viewer",
  description: "Opens .dxnb files without a kernel.",
  autoStart: true,
  optional: [ILayoutRestorer],
  activate: (app, restorer: ILayoutRestorer | null) => {
    const tracker = new WidgetTracker<Viewer>({ namespace: "dxnb-viewer" });
    registerViewer(app).widgetCreated.connect((_, viewer) => {
      viewer.context.pathChanged.connect(() => void tracker.save(viewer));
      void tracker.add(viewer);
    });
    void restorer?.restore(tracker, {
      command: "docmanager:open",
      args: ({ context }) => ({ path: context.path, factory: FACTORY }),
      name: ({ context }) => context.path,
    });
  },
};

export default [sidebarPlugin, viewerPlugin];
