/** A view for each kind of saved result, made of the widgets' own parts. */

import { CoverageView } from "../coverage/view";
import { GapsSection } from "../gaps/view";
import { chooser } from "../inspector/controls";
import { colouring } from "../inspector/glyphs";
import { drawRanking } from "../inspector/ranking";
import { ScanView } from "../scan/view";
import { bytes } from "../shared/binary";
import { button, el, keepingFocus, keyed, setText } from "../shared/dom";
import { drawInputView } from "../shared/inputs";
import { drawCard } from "../shared/gallery";
import { NeuronMap } from "../shared/neuronMap";
import type {
  Choose,
  CoverageScene,
  ExcitationScene,
  GapsScene,
  Places,
  ScanScene,
  SuiteScene,
  View,
} from "./scene";

export function coverageView({ network }: CoverageScene, choose: Choose): View<CoverageScene> {
  let chosen: Places = {};
  const view = new CoverageView(network, {
    chooseCriterion: (criterion) => {
      choose({ ...chosen, criterion });
    },
    chooseNeuron: (place) => {
      choose({ ...chosen, ...place });
    },
    reach: () => undefined,
    inspect: () => undefined,
    point: () => undefined,
  });
  return {
    element: view.element,
    update: ({ progress, neuron }, places) => {
      const { criterion = network.opening, layer = 0, index } = (chosen = places);
      view.update(
        { progress, neuron, criterion, selected: index === undefined ? null : { layer, index } },
        true,
      );
    },
  };
}

export function gapsView({ gaps }: GapsScene, choose: Choose): View<GapsScene> {
  const section = new GapsSection(gaps, (point) => {
    choose({ point });
  });
  return {
    element: el("div", "dxnb-view", section.element),
    update: ({ pointed }) => {
      section.update(pointed, true);
    },
  };
}

export function scanView(): View<ScanScene> {
  const view = new ScanView();
  return {
    element: view.element,
    update: (scene) => {
      view.update(scene);
    },
  };
}

function framed(className: string, title: string, ...parts: Node[]): HTMLElement {
  return el("div", `dxnb-view ${className}`, el("div", "dxnb-header", el("b", "", title)), ...parts);
}

export function suiteView({ title, remarks }: SuiteScene, choose: Choose): View<SuiteScene> {
  const [pictures, cards, pager] = [
    el("div", "dxnb-portraits"),
    el("div", "dxnb-gallery"),
    el("div", "dxnb-choice"),
  ];
  const description = Object.assign(el("p", "dxnb-heading"), { role: "status" });
  const about = el("div", "", ...remarks.map((remark) => el("p", "dxnb-hint", remark)));
  const element = framed(
    "dxnb-suite",
    title,
    el("div", "dxnb-stage", el("div", "", pictures, description), about),
    cards,
    pager,
  );
  let drawn: SuiteScene | null = null;

  function draw({ page, nPages, first, items, finding, ...scene }: SuiteScene): void {
    pictures.replaceChildren(...drawInputView(scene));
    setText(description, scene.description);
    cards.replaceChildren(
      ...items.map((item, at) => {
        const card = button(
          "",
          () => {
            choose({ page, finding: first + at });
          },
          "dxnb-link",
        );
        card.append(drawCard(item));
        return keyed(
          Object.assign(card, { ariaPressed: String(first + at === finding) }),
          `finding ${first + at}`,
        );
      }),
    );
    const turn = (text: string, by: number): HTMLElement =>
      keyed(
        button(text, () => {
          choose({ page: (page + by + nPages) % nPages });
        }),
        text,
      );
    pager.replaceChildren(
      ...(nPages > 1 ? [turn("Previous", -1), `Page ${page + 1} of ${nPages}`, turn("Next", 1)] : []),
    );
  }

  return {
    element,
    update: (scene) => {
      if (scene !== drawn)
        keepingFocus(element, () => {
          draw((drawn = scene));
        });
    },
  };
}

export function excitationView(
  { title, layers, inputs }: ExcitationScene,
  choose: Choose,
): View<ExcitationScene> {
  let chosen: Places = {};
  const map = new NeuronMap(layers, ({ layer }) => {
    choose({ ...chosen, layer });
  });
  const input = chooser("Input", inputs, (at) => {
    choose({ ...chosen, input: at });
  });
  const layer = chooser(
    "Layer",
    layers.map(({ key }) => key),
    (at) => {
      choose({ ...chosen, layer: at });
    },
  );
  const [remarks, ranking] = [el("p", "dxnb-remarks"), el("div")];
  const element = framed(
    "dxnb-excite",
    title,
    el("div", "dxnb-settings", el("label", "", "Input", input)),
    remarks,
    el(
      "div",
      "dxnb-map-heading",
      el("span", "dxnb-heading", "Each neuron's share of the loss change"),
      el("small", "", "excitable"),
    ),
    map.element,
    el("div", "dxnb-settings", el("label", "", el("b", "", "The highest in"), layer)),
    ranking,
  );
  return {
    element,
    update: (scene, places) => {
      chosen = places;
      [input.selectedIndex, layer.selectedIndex] = [places.input ?? scene.input, places.layer ?? scene.layer];
      setText(remarks, scene.remarks.join("\n"));
      const coloured = colouring(bytes(scene.map.cells), scene.map.figures, true);
      map.update({ ...coloured, legend: coloured.legend.slice(0, -1) }, null); // Nothing can be chosen here.
      map.mark(scene.layer);
      ranking.replaceChildren(drawRanking(scene.ranking, null));
    },
  };
}
