/** Ties a view that sends commands to its widget, dxnb/notebook/widgets/commanded.py. */

import type { AnyModel } from "@anywidget/types";

import type { Courier } from "./courier";
import { OpenedView, type OpeningTraits } from "./opened";
import { hidingStill, redrawing } from "./widget";

export interface CommandedTraits extends OpeningTraits {
  error: string;
  answered: string;
}

interface Parts {
  courier: Pick<Courier<never>, "hear" | "stop">;
  element: HTMLElement;
  draw: (hasKernel: boolean) => void;
}

/**
 * `make` is given how to send a message, how to ask for a redraw, and the place of any view that this one opens, which
 * it may move. Gives the function that undoes it all.
 */
export function mount(
  model: AnyModel<CommandedTraits>,
  host: HTMLElement,
  make: (send: (message: object) => void, schedule: () => void, opened: HTMLDivElement) => Parts,
): () => void {
  let isLive = true;
  const { schedule, stop } = redrawing(
    model,
    host,
    (hasKernel) => {
      isLive = hasKernel;
      draw(hasKernel);
    },
    () => {
      courier.stop();
    },
  );
  const below = new OpenedView(model);
  const { courier, element, draw } = make(
    ({ buffers, ...message }: { buffers?: ArrayBuffer[] }) => {
      if (isLive) model.send(message, undefined, buffers);
    },
    schedule,
    below.element,
  );
  host.replaceChildren(hidingStill(model.get("view_id")), element, below.element);

  model.on("change", schedule);
  model.on("change:answered", () => {
    courier.hear(model.get("answered"), model.get("error") !== "");
  });
  return () => {
    stop();
    below.stop();
    courier.stop();
  };
}
