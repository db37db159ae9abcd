/** The view that a click has opened below another. dxnb/notebook/widgets/opening.py is the other end. */

import type { AnyModel } from "@anywidget/types";

import { Copier } from "./copier";
import { button, el, keepPlainKeys, setText } from "./dom";

interface Opened {
  id: string;
  title: string;
  code: string;
}

export interface OpeningTraits {
  view_id: string;
  opened: Opened | null;
}

interface WidgetView {
  el: HTMLElement;
  remove: () => void;
}

/** The calls with which ipywidgets' own boxes draw their children, so every front end has them. */
interface Manager {
  get_model: (id: string) => Promise<unknown>;
  create_view: (model: unknown) => Promise<WidgetView>;
}

export class OpenedView {
  readonly element = Object.assign(el("div", "dxnb-opened"), { hidden: true });
  private readonly title = el("b");
  private readonly copier = new Copier();
  private readonly bar: HTMLElement;
  /** What had the keyboard's focus when the view was opened. */
  private opener: Element | null = null;
  private shown: { id: string; view?: WidgetView } | null = null;

  constructor(private readonly model: AnyModel<OpeningTraits>) {
    const close = button("Close", () => {
      this.element.hidden = true; // At once, since the kernel may be busy or gone.
      if (this.opener instanceof HTMLElement) this.opener.focus();
      model.send({ command: "close" });
    });
    const { status, button: copy, code } = this.copier;
    this.bar = el("div", "dxnb-opened-bar", el("div", "dxnb-actions", this.title, status, copy, close), code);
    keepPlainKeys(this.bar);
    this.element.append(this.bar);
    model.on("change:opened", () => void this.show(true));
    void this.show(false);
  }

  stop(): void {
    this.shown?.view?.remove();
    this.shown = null;
  }

  private async show(isNew: boolean): Promise<void> {
    const opened = this.model.get("opened");
    if (opened?.id === this.shown?.id) return;
    this.stop();
    this.element.hidden = !opened;
    if (!opened) return;
    const shown: { id: string; view?: WidgetView } = (this.shown = { id: opened.id });
    this.opener = isNew ? document.activeElement : null;
    setText(this.title, `↳ ${opened.title}`);
    this.copier.set(opened.code);
    const manager = this.model.widget_manager as unknown as Manager;
    try {
      shown.view = await manager.create_view(await manager.get_model(opened.id));
    } catch {
      if (shown === this.shown)
        setText(this.copier.status, "It cannot be drawn here. Run its code in a cell.");
      return;
    }
    if (shown !== this.shown) {
      shown.view.remove();
      return;
    }
    this.element.append(shown.view.el);
    if (isNew) this.reveal(shown.view.el);
  }

  /** Once it has been drawn, so that there is a page to scroll. */
  private reveal(drawn: HTMLElement): void {
    const observer = new ResizeObserver(() => {
      if (!drawn.querySelector(".dxnb-view")) return;
      observer.disconnect();
      requestAnimationFrame(() => {
        this.bar.scrollIntoView({ block: "start" });
      });
    });
    observer.observe(drawn);
  }
}
