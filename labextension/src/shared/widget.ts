/** What every view does to live in a notebook. */

import type { AnyModel } from "@anywidget/types";

import { el } from "./dom";

export const KERNEL_GONE = "○ The kernel is gone: run this cell again";

/** The still picture that follows a view's output is for readers without a kernel. */
export function hidingStill(viewId: string): HTMLStyleElement {
  const still = `.dxnb-still-${CSS.escape(viewId)}`;
  return el("style", "", `${still}, .jp-OutputArea-child:has(${still}) { display: none !important }`);
}

function onKernelChange(model: AnyModel<{ view_id: string }>, heard: (isLive: boolean) => void): void {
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

/** Draws at most once a frame: when asked to, and when the size, the theme or the kernel's life changes. */
export function redrawing(
  model: AnyModel<{ view_id: string }>,
  host: HTMLElement,
  draw: (hasKernel: boolean) => void,
  kernelChanged?: () => void,
): { schedule: () => void; stop: () => void } {
  let frame = 0;
  let hasKernel = true;
  const schedule = (): void => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      draw(hasKernel);
    });
  };
  onKernelChange(model, (isLive) => {
    hasKernel = isLive;
    kernelChanged?.();
    schedule();
  });
  const [sizes, themes] = [new ResizeObserver(schedule), onThemeChange(schedule)];
  sizes.observe(host);
  schedule();
  const stop = (): void => {
    cancelAnimationFrame(frame);
    sizes.disconnect();
    themes.disconnect();
  };
  return { schedule, stop };
}
