/** What every view does to live in a notebook. */

import type { AnyModel } from "@anywidget/types";

import { el } from "./dom";

export const KERNEL_GONE = "○ The kernel is gone: run this cell again";

/** The still picture that follows a view's output is for readers without a kernel. */
export function hidingStill(viewId: string): HTMLStyleElement {
  const still = `.dxnb-still-${CSS.escape(viewId)}`;
  return el("style", "", `${still}, .jp-OutputArea-child:has(${still}) { display: none !important }`);
}

interface LabSignal {
  connect: (slot: () => void) => void;
  disconnect: (slot: () => void) => void;
}

/** What front ends tell of a widget's comm. Each part is absent from some of them, and absence means nothing. */
interface Connected {
  comm_live?: boolean;
  comm?: { jsServicesComm?: { isDisposed: boolean } };
}

/**
 * `comm_live` falls at a restart, and is false from the start in state that was saved with the notebook. JupyterLab
 * leaves it true when the kernel is shut down or exchanged, and disposes of the comm. Gives the function that stops it.
 */
function watchKernel(model: AnyModel<{ view_id: string }>, heard: (isLive: boolean) => void): () => void {
  const check = async (): Promise<void> => {
    const widget = (await model.widget_manager.get_model(model.get("view_id"))) as Connected | undefined;
    heard(widget?.comm_live !== false && !widget?.comm?.jsServicesComm?.isDisposed);
  };
  const recheck = (): void => {
    check().catch(() => undefined); // A front end that cannot say.
  };
  const { kernel } = (model.widget_manager as { kernel?: { disposed?: LabSignal } | null } | undefined) ?? {};
  model.on("comm_live_update", recheck);
  kernel?.disposed?.connect(recheck);
  recheck();
  return () => kernel?.disposed?.disconnect(recheck);
}

/** A canvas does not follow the theme's colours by itself. */
export function onThemeChange(heard: () => void): MutationObserver {
  // JupyterLab hides the whole page for a frame after the switch, and a hidden view has no width to draw in.
  const observer = new MutationObserver(() => requestAnimationFrame(() => requestAnimationFrame(heard)));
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
  const stopWatching = watchKernel(model, (isLive) => {
    if (isLive === hasKernel) return;
    hasKernel = isLive;
    kernelChanged?.();
    schedule();
  });
  const [sizes, themes] = [new ResizeObserver(schedule), onThemeChange(schedule)];
  sizes.observe(host);
  schedule();
  const stop = (): void => {
    cancelAnimationFrame(frame);
    stopWatching();
    sizes.disconnect();
    themes.disconnect();
  };
  return { schedule, stop };
}
