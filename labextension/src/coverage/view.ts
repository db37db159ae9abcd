/** The whole coverage view. It knows nothing of kernels or widgets: it is given a scene, and reports clicks. */

import type { Drift } from "../drift/scene";
import { DriftSection } from "../drift/view";
import type { Gaps, Pointed } from "../gaps/scene";
import { GapsSection } from "../gaps/view";
import { rows } from "../shared/binary";
import type { Place } from "../shared/cells";
import { Copier } from "../shared/copier";
import { button, el, keepingFocus, keepPlainKeys, setText } from "../shared/dom";
import { KERNEL_GONE } from "../shared/widget";
import { NeuronMap } from "../shared/neuronMap";
import { drawCurve } from "./curve";
import { drawInspector } from "./inspector";
import { colouring } from "./glyphs";
import type { Network, Neuron, Progress } from "./scene";
import { Tiles } from "./tiles";

export interface Scene {
  progress: Progress;
  criterion: number;
  selected: Place | null;
  neuron: Neuron | null;
}

/** What the inputs were found to be, beside the training inputs. A saved Coverage holds none of it. */
export interface Findings {
  gaps: Gaps | null;
  pointed: Pointed | null;
  drift: Drift | null;
}

interface Actions {
  chooseCriterion: (index: number) => void;
  chooseNeuron: (place: Place) => void;
  reach: () => void;
  inspect: () => void;
  point: (point: number) => void;
}

const STATUS = {
  "": "",
  live: "● Live",
  measuring: "● Measuring",
  comparing: "● Comparing with the training inputs",
  detached: "○ Detached",
};

export class CoverageView {
  readonly element: HTMLElement;
  private readonly tiles: Tiles;
  private readonly map: NeuronMap;
  private readonly scope = el("span", "dxnb-scope");
  private readonly status = el("span", "dxnb-status");
  private readonly meaning = el("p", "dxnb-meaning");
  private readonly whyZero = el("p", "dxnb-why");
  private readonly notes = el("div", "dxnb-notes");
  private readonly curveTitle = el("div", "dxnb-heading");
  private readonly curve = el("div", "dxnb-chart dxnb-curve");
  private readonly inspector = el("div", "dxnb-inspector");
  private readonly reach: HTMLButtonElement;
  private readonly copier = new Copier();
  private readonly opening = Object.assign(el("small"), { role: "status" });
  private readonly onceReached: HTMLElement;
  private readonly drift = new DriftSection();
  private gaps: GapsSection | null = null;
  private wasWaiting = false;

  constructor(
    private readonly network: Network,
    private readonly actions: Actions,
  ) {
    const reach = (): void => {
      this.inspector.focus({ preventScroll: true }); // The button is drawn again, and would drop the focus.
      actions.reach();
    };
    this.inspector.tabIndex = -1;
    this.reach = button("Search for an input that covers it", reach, "dxnb-reach");
    const inspect = button("Open in the inspector", actions.inspect, "dxnb-primary");
    const buttons = el("div", "dxnb-actions", inspect, this.copier.button, this.copier.status, this.opening);
    this.onceReached = el("div", "dxnb-reached", buttons, this.copier.code);
    this.tiles = new Tiles(network.criteria, actions.chooseCriterion);
    this.map = new NeuronMap(network.layers, actions.chooseNeuron);
    this.element = el(
      "div",
      "dxnb-view",
      el("div", "dxnb-header", el("b", "", network.title), this.scope, this.status),
      this.drift.element,
      this.tiles.element,
      this.meaning,
      this.whyZero,
      this.notes,
      el(
        "div",
        "dxnb-body",
        this.map.element,
        el("div", "dxnb-side", this.curveTitle, this.curve, this.inspector),
      ),
      el("small", "dxnb-footer", [network.convention, ...network.leftOut].join(" ")),
    );
    this.drift.update(null);
    keepPlainKeys(this.element);
  }

  /** The gaps come once, and stay. */
  showFindings({ gaps, pointed, drift }: Findings, hasKernel: boolean): void {
    if (gaps && !this.gaps) {
      this.gaps = new GapsSection(gaps, this.actions.point);
      this.drift.element.before(this.gaps.element);
    }
    this.gaps?.update(pointed, hasKernel);
    this.drift.update(drift);
  }

  update({ progress, criterion: chosen, selected, neuron }: Scene, hasKernel: boolean): void {
    const { criteria, layers } = this.network;
    const criterion = criteria[chosen];
    if (!criterion) return;
    const points = rows(progress.curve, 1 + criteria.length);
    const [inputs, ...counts] = points.at(-1) ?? [];
    const isWaiting = progress.status === "live" && !inputs;
    setText(this.scope, progress.scope);
    const status = isWaiting ? "● Live: run the model in any cell" : STATUS[progress.status];
    setText(this.status, hasKernel ? status : KERNEL_GONE);
    this.status.dataset.status = hasKernel ? progress.status : "detached";
    if (this.wasWaiting && inputs) this.reveal();
    this.wasWaiting = isWaiting;
    setText(this.meaning, criterion.meaning);
    setText(this.whyZero, progress.figures[chosen]?.whyZero ?? "");
    setText(this.notes, progress.notes.join("\n"));
    setText(this.curveTitle, `${criterion.name} against inputs seen`);
    this.tiles.update(progress.figures, counts, chosen);
    const drawn = criterion.colouredBy ?? -1;
    this.map.update(colouring(this.network.layers, criteria[drawn], progress.figures[drawn]), selected);
    this.curve.replaceChildren(drawCurve(points, criterion, chosen, Math.max(120, this.curve.clientWidth)));
    this.copier.set(neuron?.reached?.code ?? "");
    setText(this.opening, neuron?.reached?.status ?? "");
    keepingFocus(this.inspector, () => {
      this.inspector.replaceChildren(
        ...drawInspector(layers, selected, neuron, this.reach, this.onceReached),
      );
    });
    this.inspector.hidden = !hasKernel;
  }

  /** Shift+Enter scrolls past the view just as it begins to fill. One that is wholly out of sight is left there. */
  private reveal(): void {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      if (!entry?.isIntersecting) return;
      const isTopHidden = entry.intersectionRect.top > entry.boundingClientRect.top;
      this.element.scrollIntoView({ block: isTopHidden ? "start" : "nearest" });
    });
    observer.observe(this.element);
  }
}
