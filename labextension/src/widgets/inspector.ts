/** Ties the inspector to its widget, dxnb/notebook/widgets/inspector.py. */

import type { RenderProps } from "@anywidget/types";

import type { Command, Network, Scene } from "../inspector/scene";
import { InspectorView } from "../inspector/view";
import { mount, type CommandedTraits } from "../shared/commanded";
import { Courier } from "../shared/courier";
import "./inspector.css";

interface Traits extends CommandedTraits {
  network: Network;
  scene: Scene | null;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  return mount(model, host, (send, schedule) => {
    const courier = new Courier<Command>(send, schedule, ({ name }) => (name === "toggle" ? null : name));
    const view = new InspectorView(model.get("network"), (name, value) => {
      courier.ask({ command: "change", name, value });
    });
    const draw = (hasKernel: boolean): void => {
      view.update(model.get("scene"), model.get("error"), courier.isBusy, hasKernel);
    };
    return { courier, element: view.element, draw };
  });
}

export default { render };
