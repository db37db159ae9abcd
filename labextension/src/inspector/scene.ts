/** What the inspector receives and sends. dxnb/notebook/inspector/scene.py and inspection.py are the other end. */

import type { Layer, Place } from "../shared/cells";
import type { InputView, Portrait, Thumbnail } from "../shared/inputs";
import type { Outputs } from "../shared/outputs";

export interface Network {
  title: string;
  layers: Layer[];
  /** For each layer of a deep model, its block's name. */
  blocks: string[] | null;
  inputs: string[];
  amountName: string;
  /** The slider's ends. */
  notches: [number, number];
  notes: string[];
}

/** Did a reset bring the prediction back? Empty where none was lost. */
type Outcome = "" | "back" | "lost";

export interface Row {
  neuron: number;
  name: string;
  text: string;
  /** Places along the list's axis, from 0 to 1. */
  end: number;
  whisker: [number, number] | null;
  isMarked: boolean;
  isChosen: boolean;
}

export interface Ranking {
  kind: "excitable" | "active";
  title: string;
  /** What resetting the marked neurons does, while comparing. */
  trial: { action: string; outcome: Outcome; verdict: string } | null;
  zero: number;
  rows: Row[];
}

export interface InputCard extends Thumbnail {
  input: number;
  value: string;
}

export interface Neuron extends Place {
  neuron: number;
  title: string;
  facts: string;
  isChosen: boolean;
  maps: Portrait[];
  caption: string;
  inputs: InputCard[];
  /** Where it looks, and what moved it. */
  heat: Portrait[];
  heatKey: string;
  crops: InputCard[];
  cropsCaption: string;
}

export interface Scene extends InputView {
  input: number;
  notch: number;
  amount: string;
  threshold: number;
  layer: number;
  resets: boolean;
  compares: boolean;
  story: { outcome: Outcome; headline: string; sentence: string };
  outputs: Outputs;
  nChosen: number;
  /** By share, and while comparing by activation too. */
  maps: { cells: DataView; figures: string[]; blockFigures: string[] }[];
  lists: Ranking[];
  strip: { heights: DataView; moves: string[]; caption: string };
  /** Which game the layer's values are of. Empty unless the model was swept. */
  method: string;
  canRefine: boolean;
  /** Empty where they can be asked for. */
  errorBars: string;
  neuron: Neuron | null;
}

interface Values {
  input: number;
  notch: number;
  threshold: number;
  layer: number;
  cell: Place;
  neuron: number;
  toggle: number;
  choose: Ranking["kind"];
  sample: true;
  refine: true;
  resets: boolean;
  compares: boolean;
}

export type Change = <Name extends keyof Values>(name: Name, value: Values[Name]) => void;

export interface Command {
  command: "change";
  name: keyof Values;
  value: Values[keyof Values];
}
