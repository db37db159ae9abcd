/** Ties the stepper to its widget, dxnb/notebook/widgets/stepper.py. */

import type { RenderProps } from "@anywidget/types";

import { mount, type CommandedTraits } from "../shared/commanded";
import { Driver } from "../stepper/driver";
import type { Gallery, Scene } from "../stepper/scene";
import { StepperView } from "../stepper/view";
import "./stepper.css";

interface Traits extends CommandedTraits {
  scene: Scene | null;
  gallery: Gallery | null;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  return mount(model, host, (send, schedule) => {
    const driver = new Driver(send, schedule, () => model.get("scene"));
    const view = new StepperView(driver);
    const draw = (hasKernel: boolean): void => {
      view.update(model.get("scene"), model.get("gallery"), model.get("error"), hasKernel);
    };
    return { courier: driver, element: view.element, draw };
  });
}

export default { render };
