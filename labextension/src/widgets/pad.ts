/** Ties the pad to its widget, dxnb/notebook/widgets/pad.py. */

import type { RenderProps } from "@anywidget/types";
import type { Command, Scene } from "../pad/scene";
import { PadView } from "../pad/view";
import { pngUrl } from "../shared/binary";
import { mount, type CommandedTraits } from "../shared/commanded";
import { Courier } from "../shared/courier";
import "./pad.css";

interface Traits extends CommandedTraits {
  scene: Scene;
  example: { png: DataView } | null;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  return mount(model, host, (send, schedule) => {
    const courier = new Courier<Command>(send, schedule, ({ command }) =>
      command === "draw" ? command : null,
    );
    const view = new PadView(model.get("scene"), courier);
    const load = (png: DataView | undefined, use: (picture: HTMLImageElement) => void): void => {
      if (!png) return;
      const picture = Object.assign(new Image(), { src: pngUrl(png) });
      void picture.decode().then(() => {
        use(picture);
      });
    };
    // A view that is opened again starts from the drawing as the models got it.
    load(model.get("scene").seen, (picture) => {
      view.canvas.show(picture);
    });
    model.on("change:example", () => {
      load(model.get("example")?.png, (picture) => {
        view.canvas.fill(picture);
      });
    });
    const draw = (hasKernel: boolean): void => {
      view.update(model.get("scene"), model.get("error"), hasKernel);
    };
    return { courier, element: view.element, draw };
  });
}

export default { render };
