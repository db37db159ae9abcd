/** What the sidebar, the badges and the status bar all follow: the notebooks, their links and the settings. */

import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";

import { Link } from "./link";

/** The defaults are those of schema/plugin.json. */
export interface Settings {
  criterion: string;
  showBadges: boolean;
  showStatus: boolean;
  insertCells: boolean;
}

export class Workspace {
  /** The active notebook, its link or the settings have changed. */
  readonly changed = new Signal<this, void>(this);
  readonly linked = new Signal<this, [NotebookPanel, Link]>(this);
  settings: Settings = { criterion: "KMNC", showBadges: true, showStatus: true, insertCells: false };
  private readonly links = new WeakMap<NotebookPanel, Link>();

  constructor(private readonly tracker: INotebookTracker) {
    tracker.currentChanged.connect(() => {
      this.changed.emit();
    });
  }

  /** Once all are listening. */
  start(): void {
    const add = (panel: NotebookPanel): void => {
      const link = new Link(panel.sessionContext);
      this.links.set(panel, link);
      const tell = (): void => {
        if (panel === this.notebook) this.changed.emit();
      };
      link.changed.connect(tell);
      panel.title.changed.connect(tell);
      this.linked.emit([panel, link]);
      tell();
    };
    this.tracker.forEach(add);
    this.tracker.widgetAdded.connect((_, panel) => {
      add(panel);
    });
  }

  get notebook(): NotebookPanel | null {
    return this.tracker.currentWidget;
  }

  get link(): Link | null {
    return (this.notebook && this.links.get(this.notebook)) ?? null;
  }

  configure(settings: Settings): void {
    this.settings = settings;
    this.changed.emit();
  }
}
