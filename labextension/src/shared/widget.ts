/** What every view does to live in a notebook. */

import type { AnyModel } from "@anywidget/types";

import { el } from "./dom";

export const KERNEL_GONE = "○ The kernel is gone: run this cell again";

/** The still picture that follows a view's output is for readers without a kernel. */
export function hidingStill(viewId: string): HTMLStyleElement {
  const still = `.dxnb-still-${CSS.escape(viewId)}`;
  return el("style", "", `${still}, .jp-OutputArea-child:has(${still}) { display: none !important }`);
}

export function onKernelChange(model: AnyModel<{ view_id: string }>, heard: (isLive: boolean) => void): void {
  model.on("comm_live_update", () => {
    void model.widget_manager.get_model(model.get("view_id")).then((widget) => {
      heard((widget as { comm_live?: boolean }).comm_live ?? true);
    });
  });
}

/** A canvas does not follow the theme's colours by itself. */
export function onThemeChange(heard: () => void): MutationObserver {
  const observer = new MutationObserver(heard);
  observer.observe(document.body, {
    attributeFilter: ["data-jp-theme-name", "data-jp-theme-light", "class"],
  });
  return observer;
}
