/** Ties the view of gaps to its widget, dxnb/notebook/widgets/gaps.py. */

import type { RenderProps } from "@anywidget/types";

import { pointing, type PointingTraits } from "../gaps/pointing";
import type { Gaps } from "../gaps/scene";
import { GapsSection } from "../gaps/view";
import { el, keepPlainKeys, setText } from "../shared/dom";
import { hidingStill, KERNEL_GONE, redrawing } from "../shared/widget";
import "./gaps.css";

interface Traits extends PointingTraits {
  view_id: string;
  scene: Gaps;
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  let isLive = true;
  const section = new GapsSection(
    model.get("scene"),
    pointing(model, () => isLive),
  );
  const status = el("div", "dxnb-hint");
  const view = el("div", "dxnb-view", status, section.element);
  keepPlainKeys(view);
  host.replaceChildren(hidingStill(model.get("view_id")), view);
  const { schedule, stop } = redrawing(model, host, (hasKernel) => {
    isLive = hasKernel;
    setText(status, hasKernel ? "" : KERNEL_GONE);
    section.update(model.get("pointed"), hasKernel);
  });
  model.on("change:pointed", schedule);
  return stop;
}

export default { render };
