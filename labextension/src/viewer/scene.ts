/** What the viewer receives and asks for. dxnb/notebook/server/views.py is the other end. */

import type { Network, Neuron, Progress } from "../coverage/scene";
import type { Gaps, Pointed } from "../gaps/scene";
import type { Ranking } from "../inspector/scene";
import type { Scene as Scan } from "../scan/scene";
import type { InputView } from "../shared/inputs";
import type { Layer } from "../shared/cells";
import type { Card } from "../shared/gallery";

export interface CoverageScene {
  kind: "coverage";
  network: Network;
  progress: Progress;
  neuron: Neuron | null;
}

export interface SuiteScene extends InputView {
  kind: "suite";
  title: string;
  remarks: string[];
  page: number;
  nPages: number;
  /** The number of this page's first finding. */
  first: number;
  items: Card[];
  finding: number;
  description: string;
}

export interface ExcitationScene {
  kind: "excitation";
  title: string;
  remarks: string[];
  layers: Layer[];
  inputs: string[];
  input: number;
  layer: number;
  map: { cells: DataView; figures: string[] };
  ranking: Ranking;
}

export interface GapsScene {
  kind: "gaps";
  gaps: Gaps;
  pointed: Pointed | null;
}

export type ScanScene = Scan & { kind: "scan" };

export type Scene =
  | GapsScene
  | ScanScene
  | CoverageScene
  | SuiteScene
  | ExcitationScene
  | { kind: "picture"; png: DataView; text: string }
  | { kind: "error"; text: string };

/** What the user has chosen. */
export type Places = Partial<
  Record<"layer" | "index" | "criterion" | "input" | "page" | "finding" | "point", number>
>;

export type Choose = (places: Places) => void;

export interface View<Shown> {
  element: HTMLElement;
  update: (scene: Shown, places: Places) => void;
}
