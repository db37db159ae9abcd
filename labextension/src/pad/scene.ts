/** What the pad receives and sends. dxnb/notebook/widgets/pad.py is the other end. */

import type { Layer } from "../shared/cells";
import type { Outputs } from "../shared/outputs";

export interface Scene {
  headline: string;
  sentence: string;
  side: number;
  /** A PNG of the input that the models got. */
  seen: DataView;
  hasExamples: boolean;
  outputs: Outputs;
  /** Whose neurons these are. */
  model: number;
  layers: Layer[];
  levels: DataView;
}

export type Command =
  | { command: "draw"; buffers: ArrayBuffer[]; isWhole: boolean }
  | { command: "example" }
  | { command: "model"; value: number };
