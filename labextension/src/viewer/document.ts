/** A `.dxnb` file as a JupyterLab document. The server reads it, so no kernel is needed. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import {
  ABCWidgetFactory,
  Base64ModelFactory,
  DocumentWidget,
  type DocumentRegistry,
} from "@jupyterlab/docregistry";
import type { Contents, ServerConnection, ServiceManager } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";

import { icon } from "../plugin/icon";
import { request } from "../plugin/server";
import { pngUrl, unframed } from "../shared/binary";
import { el } from "../shared/dom";
import { onThemeChange } from "../shared/widget";
import type { Places, Scene, View } from "./scene";
import { coverageView, excitationView, gapsView, scanView, suiteView } from "./views";

export const FACTORY = "dxnb Viewer";
const POLL_INTERVAL = 2000;
export type Viewer = DocumentWidget<Content>;

function fixed(...parts: Node[]): View<Scene> {
  return { element: el("div", "dxnb-view", ...parts), update: () => undefined };
}

function stampOf(file: Pick<Contents.IModel, "last_modified"> | null): string {
  return file?.last_modified ?? "missing";
}

class Content extends Widget {
  private places: Places = {};
  private scene: Scene | null = null;
  private view: View<Scene> | null = null;
  private revision = "";
  private asked = 0;
  /** The file's time when it was last looked at. */
  private stamp = "";

  constructor(
    private readonly context: DocumentRegistry.Context,
    private readonly settings: ServerConnection.ISettings,
    private readonly contents: Contents.IManager,
  ) {
    super();
    this.addClass("dxnb-viewer");
    this.node.tabIndex = -1;
    this.node.append(el("p", "", "Reading the file…"));
    const themes = onThemeChange(() => {
      this.update();
    });
    const poll = window.setInterval(() => void this.followFile(), POLL_INTERVAL);
    this.disposed.connect(() => {
      clearInterval(poll);
      themes.disconnect();
    });
    context.fileChanged.connect(() => void this.fetch());
    void context.ready.then(() => {
      this.stamp = stampOf(context.contentsModel);
      if (!this.asked) void this.fetch();
    });
  }

  /** JupyterLab does not hear of a file that a kernel or another program writes. */
  private async followFile(): Promise<void> {
    if (!this.stamp || !this.isVisible || document.hidden) return;
    const stamp = stampOf(await this.contents.get(this.context.path, { content: false }).catch(() => null));
    if (stamp === this.stamp) return;
    this.stamp = stamp;
    await this.fetch();
  }

  private async fetch(): Promise<void> {
    const turn = ++this.asked;
    const places = Object.entries(this.places).map(([name, place]) => [name, String(place)]);
    const query = new URLSearchParams([
      ["path", this.context.localPath],
      ["revision", this.revision],
      ...places,
    ]);
    let scene: Scene & { revision?: string };
    try {
      scene = unframed(
        await (await request(this.settings, `file?${query.toString()}`)).arrayBuffer(),
      ) as Scene;
    } catch (error) {
      scene = { kind: "error", text: (error as Error).message };
    }
    if (turn !== this.asked || this.isDisposed) return;
    if (!this.view || scene.kind !== this.scene?.kind || scene.revision !== this.revision) {
      // The file has been written anew, and what was chosen in the old one means nothing.
      [this.places, this.revision] = [{}, scene.revision ?? ""];
      this.view = this.viewFor(scene);
      this.node.replaceChildren(this.view.element);
    }
    this.scene = scene;
    this.update();
  }

  private viewFor(scene: Scene): View<Scene> {
    const choose = (places: Places): void => {
      this.places = places;
      this.update();
      void this.fetch();
    };
    // A view is made anew whenever the kind changes, so it only gets scenes of its own.
    switch (scene.kind) {
      case "coverage":
        return coverageView(scene, choose) as View<Scene>;
      case "suite":
        return suiteView(scene, choose) as View<Scene>;
      case "excitation":
        return excitationView(scene, choose) as View<Scene>;
      case "scan":
        return scanView() as View<Scene>;
      case "gaps":
        return gapsView(scene, choose) as View<Scene>;
      case "picture":
        return fixed(
          Object.assign(el("img"), { src: pngUrl(scene.png), alt: scene.text.split("\n")[0] ?? "" }),
          el("pre", "dxnb-code", scene.text),
        );
      case "error":
        return fixed(Object.assign(el("div", "dxnb-error", scene.text), { role: "alert" }));
    }
  }

  protected override onResize(): void {
    this.update();
  }

  protected override onAfterShow(): void {
    this.update();
    void this.followFile();
  }

  protected override onActivateRequest(): void {
    this.node.focus();
  }

  protected override onUpdateRequest(): void {
    if (this.scene && this.isVisible) this.view?.update(this.scene, this.places);
  }
}

/** With no format, JupyterLab does not download the file. */
class Unread extends Base64ModelFactory {
  override get name(): string {
    return "dxnb";
  }

  override get fileFormat(): Contents.FileFormat {
    return null;
  }
}

class Factory extends ABCWidgetFactory<Viewer> {
  constructor(private readonly services: ServiceManager.IManager) {
    super({ name: FACTORY, modelName: "dxnb", fileTypes: ["dxnb"], defaultFor: ["dxnb"], readOnly: true });
  }

  protected createNewWidget(context: DocumentRegistry.Context): Viewer {
    const { serverSettings, contents } = this.services;
    const viewer = new DocumentWidget({ context, content: new Content(context, serverSettings, contents) });
    context.model.readOnly = true;
    // Save All ignores that, and would offer to put the old bytes over a result that was saved since.
    context.save = () => Promise.resolve();
    viewer.title.icon = icon;
    return viewer;
  }
}

export function registerViewer({ docRegistry, serviceManager }: JupyterFrontEnd): Factory {
  const factory = new Factory(serviceManager);
  docRegistry.addFileType({
    name: "dxnb",
    displayName: "dxnb result",
    extensions: [".dxnb"],
    fileFormat: "base64",
    icon,
  });
  docRegistry.addModelFactory(new Unread());
  docRegistry.addWidgetFactory(factory);
  return factory;
}
