/** Ties the view of a scan to its widget, dxnb/notebook/widgets/scan.py. */

import type { RenderProps } from "@anywidget/types";

import type { Command, Scene } from "../scan/scene";
import { ScanView } from "../scan/view";
import { mount, type CommandedTraits } from "../shared/commanded";
import { Courier } from "../shared/courier";
import "./scan.css";

interface Traits extends CommandedTraits {
  scene: Scene | null;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  return mount(model, host, (send, schedule, opened) => {
    const courier = new Courier<Command>(send, schedule, () => null);
    const view = new ScanView((command) => {
      courier.ask(command);
    }, opened);
    const draw = (hasKernel: boolean): void => {
      view.update(model.get("scene"), model.get("error"), courier.isBusy, hasKernel);
    };
    return { courier, element: view.element, draw };
  });
}

export default { render };
