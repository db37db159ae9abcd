/** Ties the stepper to its widget, dxnb/notebook/widgets/stepper.py. */

import type { RenderProps } from "@anywidget/types";

import { hidingStill, onKernelChange } from "../shared/widget";
import { Driver } from "../stepper/driver";
import type { Gallery, Scene } from "../stepper/scene";
import { StepperView } from "../stepper/view";
import "./stepper.css";

interface Traits {
  view_id: string;
  scene: Scene | null;
  gallery: Gallery | null;
  error: string;
  answered: string;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  let frame = 0;
  let hasKernel = true;
  const schedule = (): void => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      view.update(model.get("scene"), model.get("gallery"), model.get("error"), hasKernel);
    });
  };
  const driver = new Driver((message) => {
    model.send(message);
  }, schedule);
  const view = new StepperView(driver);
  host.replaceChildren(hidingStill(model.get("view_id")), view.element);

  for (const name of ["scene", "gallery", "error"]) model.on(`change:${name}`, schedule);
  model.on("change:answered", () => {
    driver.hear(model.get("answered"), model.get("scene"), model.get("error") !== "");
  });
  onKernelChange(model, (isLive) => {
    hasKernel = isLive;
    driver.stop();
    schedule();
  });
  const sizes = new ResizeObserver(schedule);
  sizes.observe(host);
  schedule();
  return () => {
    cancelAnimationFrame(frame);
    driver.stop();
    sizes.disconnect();
  };
}

export default { render };
