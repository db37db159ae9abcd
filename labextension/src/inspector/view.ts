/** The whole inspector. It knows nothing of kernels or widgets: it is given a scene, and reports changes. */

import { bytes } from "../shared/binary";
import { button, el, keepingFocus, keepPlainKeys, setText } from "../shared/dom";
import { drawInputView } from "../shared/inputs";
import { NeuronMap } from "../shared/neuronMap";
import { drawOutputs } from "../shared/outputs";
import { Section, Story } from "../shared/parts";
import { KERNEL_GONE } from "../shared/widget";
import { chooser, Controls } from "./controls";
import { colouring } from "./glyphs";
import { drawNeuron } from "./neuron";
import { drawRanking } from "./ranking";
import type { Change, Network, Scene } from "./scene";
import { Strip } from "./strip";

const MAP_TITLES = ["Each neuron's share of the loss change", "Each neuron's perturbed activation"];
const MAP_FIGURES = ["excitable", "also excitable"];

export class InspectorView {
  readonly element: HTMLElement;
  private readonly status = el("span", "dxnb-status");
  private readonly story = new Story();
  private readonly pictures = el("div", "dxnb-portraits");
  private readonly outputs = new Section("dxnb-outputs");
  private readonly lists = el("div", "dxnb-pair");
  private readonly neuron = el("div", "dxnb-neuron");
  private readonly errorBars = el("small");
  private readonly method = el("small", "dxnb-caption");
  private readonly strip: Strip;
  private readonly refine: HTMLButtonElement;
  private readonly sample: HTMLButtonElement;
  private readonly layer: HTMLSelectElement;
  private readonly controls: Controls;
  private readonly maps: { map: NeuronMap; element: HTMLElement }[];
  private readonly body: HTMLElement;
  private drawn: Scene | null = null;

  constructor(
    network: Network,
    private readonly change: Change,
  ) {
    this.controls = new Controls(network, change);
    this.maps = MAP_TITLES.map((title, at) => {
      const map = new NeuronMap(
        network.layers,
        (place) => {
          change("cell", place);
        },
        network.blocks,
      );
      const heading = el(
        "div",
        "dxnb-map-heading",
        el("span", "dxnb-heading", title),
        el("small", "", MAP_FIGURES[at] ?? ""),
      );
      return { map, element: el("div", "", heading, map.element) };
    });
    this.strip = new Strip(network.layers, change);
    this.refine = button("Refine this layer", () => {
      change("refine", true);
    });
    this.refine.title = "Replace the sweep's values with those of method='path', which takes longer";
    this.layer = chooser(
      "Layer",
      network.layers.map(({ key }) => key),
      (at) => {
        change("layer", at);
      },
    );
    this.sample = button("Add error bars", () => {
      change("sample", true);
    });
    this.sample.title = "Estimate this layer's Shapley values by sampling";
    const heading = el(
      "div",
      "dxnb-settings dxnb-plain",
      el("label", "", el("b", "", "The highest in"), this.layer),
      this.refine,
      this.sample,
    );
    this.body = el(
      "div",
      "",
      this.controls.settings,
      el("div", "dxnb-stage", this.pictures, this.outputs.element),
      this.story.element,
      this.story.error,
      this.controls.switches,
      this.strip.element,
      el("div", "dxnb-pair", ...this.maps.map(({ element }) => element)),
      el("div", "dxnb-details", el("div", "", heading, this.method, this.lists, this.errorBars), this.neuron),
    );
    this.element = el(
      "div",
      "dxnb-view dxnb-excite",
      el("div", "dxnb-header", el("b", "", network.title), this.status),
      this.body,
      el("small", "dxnb-footer", ["Colours are at each layer's own scale.", ...network.notes].join(" ")),
    );
    keepPlainKeys(this.element);
  }

  update(scene: Scene | null, error: string, isBusy: boolean, hasKernel: boolean): void {
    setText(this.status, !hasKernel ? KERNEL_GONE : isBusy ? "● Waiting for the kernel" : "");
    this.status.dataset.status = !hasKernel ? "detached" : isBusy ? "waiting" : "";
    this.body.inert = !hasKernel;
    setText(this.story.error, error);
    if (!scene) return;
    this.controls.update(scene, isBusy);
    if (!isBusy) this.layer.selectedIndex = scene.layer;
    if (scene !== this.drawn)
      keepingFocus(this.element, () => {
        this.draw(scene);
      });
    this.maps.forEach(({ element }, at) => (element.hidden = at >= scene.maps.length));
    scene.maps.forEach(({ cells, figures, blockFigures }, at) => {
      this.maps[at]?.map.update(
        { ...colouring(bytes(cells), figures, at === 0), blockFigures },
        scene.neuron,
      );
      this.maps[at]?.map.mark(scene.layer);
    });
  }

  private draw(scene: Scene): void {
    this.drawn = scene;
    this.element.dataset.outcome = scene.story.outcome;
    this.story.tell(scene.story);
    this.pictures.replaceChildren(...drawInputView(scene));
    this.outputs.show(scene.outputs.title, drawOutputs(scene.outputs));
    this.lists.replaceChildren(...scene.lists.map((ranking) => drawRanking(ranking, this.change)));
    this.neuron.replaceChildren(...drawNeuron(scene.neuron, this.change));
    this.strip.update(scene);
    setText(this.method, scene.method);
    this.refine.hidden = !scene.method;
    this.refine.ariaDisabled = String(!scene.canRefine);
    setText(this.errorBars, scene.errorBars);
    this.sample.ariaDisabled = String(scene.errorBars !== "");
  }
}
