/** Ties the coverage view to its widget, dxnb/notebook/widgets/coverage.py. */

import type { RenderProps } from "@anywidget/types";

import type { Network } from "../coverage/scene";
import { CoverageView, type Findings, type Scene } from "../coverage/view";
import { pointing } from "../gaps/pointing";
import type { Place } from "../shared/cells";
import { REST_AFTER } from "../shared/courier";
import { OpenedView, type OpeningTraits } from "../shared/opened";
import { hidingStill, redrawing } from "../shared/widget";
import "./coverage.css";

interface Traits extends Scene, Findings, OpeningTraits {
  network: Network;
  selected: (Place & { at: number }) | null;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  let view: CoverageView;
  let isLive = true;
  const { schedule, stop } = redrawing(model, host, (hasKernel) => {
    isLive = hasKernel;
    view.showFindings(
      { gaps: model.get("gaps"), pointed: model.get("pointed"), drift: model.get("drift") },
      hasKernel,
    );
    view.update(
      {
        progress: model.get("progress"),
        criterion: model.get("criterion"),
        selected: model.get("selected"),
        neuron: model.get("neuron"),
      },
      hasKernel,
    );
  });
  const send = <K extends keyof Traits>(name: K, value: Traits[K]): void => {
    model.set(name, value);
    if (isLive) model.save_changes();
  };
  const point = pointing(model, () => isLive);
  const below = new OpenedView(model);
  let restTimer = 0;
  const build = (): void => {
    view = new CoverageView(model.get("network"), {
      chooseCriterion: (index) => {
        send("criterion", index);
        clearTimeout(restTimer);
        restTimer = window.setTimeout(() => {
          if (isLive) model.send({ command: "rest" });
        }, REST_AFTER);
      },
      // The time makes a second click on the same neuron a change, so that it is looked up again.
      chooseNeuron: (place) => {
        send("selected", { ...place, at: Date.now() });
      },
      reach: () => {
        model.send({ command: "reach" });
      },
      inspect: () => {
        model.send({ command: "inspect" });
      },
      point,
    });
    host.replaceChildren(hidingStill(model.get("view_id")), view.element, below.element);
    schedule();
  };

  build();
  model.on("change:network", build);
  for (const name of ["progress", "criterion", "selected", "neuron", "gaps", "pointed", "drift"])
    model.on(`change:${name}`, schedule);
  return () => {
    clearTimeout(restTimer);
    below.stop();
    stop();
  };
}

export default { render };
