/** What the stepper receives and sends. dxnb/notebook/stepper/scene.py and controls.py are the other end. */

import type { InputView } from "../shared/inputs";
import type { Card } from "../shared/gallery";
import type { Outputs } from "../shared/outputs";

export interface Rectangle {
  top: number;
  left: number;
  height: number;
  width: number;
}

export interface Settings {
  kinds: string[];
  kind: string;
  amount: { name: string; value: number; unit: string } | null;
  rectangle: Rectangle | null;
  /** The step size, as a share of the domain's range. */
  stepShare: number;
  stepText: string;
  lambda1: number;
  /** Null in a search that has no such term. */
  lambda2: number | null;
  /** False where each step tries whole causes. */
  hasStepSize: boolean;
  /** False if a model is a function. */
  hasNeurons: boolean;
}

export interface ConditionSlider {
  /** An image's shift has two sliders. */
  condition: string;
  name: string;
  text: string;
  unit: string;
  range: [number, number];
  position: number;
  isHeld: boolean;
  canHold: boolean;
  /** The models' confidence: a row for each of some evenly spaced positions. A large model has none. */
  curves: DataView;
  /** For each of those positions. */
  fails: boolean[];
}

export interface Sliders {
  title: string;
  models: { name: string; confidence: number; text: string }[];
  items: ConditionSlider[];
}

export interface Terms {
  /** Null for a term that is always zero. */
  names: (string | null)[];
  /** A row for each step. */
  values: DataView;
}

export interface Neurons {
  name: string;
  text: string;
  /** 0 for uncovered, 1 for covered by earlier findings, 2 for newly covered. */
  cells: DataView;
}

export interface Finding {
  seed: number;
  verdict: string;
  /** Those that are wrong and have neurons. */
  models: { model: number; name: string }[];
  code: string;
}

export interface Scene extends InputView {
  title: string;
  outcome: "found" | "already_fails" | "exhausted" | "no_gradient" | "unfinished";
  headline: string;
  sentence: string;
  step: number;
  /** The last step that this seed has taken, before any rewinding. */
  furthest: number;
  steps: number;
  canGoBack: boolean;
  isLastSeed: boolean;
  isDone: boolean;
  /** False once no step is left that a change could apply to. */
  canChange: boolean;
  /** Whether the input that the user has set with the sliders fails. Null while the search's own is shown. */
  failsByHand: boolean | null;
  /** Rows and columns. Null for inputs that are no images. */
  imageSize: [number, number] | null;
  outputs: Outputs;
  terms: Terms;
  neuronsTitle: string;
  neurons: Neurons[];
  notes: string[];
  controls: Settings;
  /** Null but under conditions for images or audio. */
  sliders: Sliders | null;
  code: string;
  /** Null unless a finding is shown. */
  finding: Finding | null;
  /** An earlier finding is shown, while the search stays where it is. */
  isReopened: boolean;
}

export interface Gallery {
  title: string;
  items: (Card & { seed: number; who: string; cause: string })[];
}

export type Command =
  | { command: "step" | "back" | "next" | "run" }
  | { command: "reopen"; seed: number | null }
  | { command: "inspect"; model: number }
  | { command: "scrub"; step: number }
  | { command: "slide"; column: number; position: number }
  | { command: "hold" | "release"; condition: string }
  | { command: "change"; name: string; value: string | number | Rectangle | null };
