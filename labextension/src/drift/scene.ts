/** What the view of unfamiliar inputs receives. dxnb/notebook/drift_scene.py is the other end. */

import type { Card } from "../shared/gallery";

/** One call of the model, or several small ones. */
export interface Call {
  /** Of its inputs, those that were unfamiliar. */
  share: number;
  drifted: boolean;
  text: string;
}

export interface Trend {
  calls: Call[];
  /** The share of familiar inputs that are flagged too. */
  rate: number;
}

export interface Drift extends Trend {
  headline: string;
  sentence: string;
  drifted: boolean;
  /** Each is an odd input, and then the training inputs most like it. */
  cases: Card[][];
  caption: string;
  /** `share` is of the unfamiliar inputs. */
  layers: { key: string; share: number; text: string }[];
  nextStep: string;
  remarks: string[];
}
