/** What the coverage view receives. dxnb/notebook/scene.py is the other end. */

import type { Layer, Place } from "../shared/cells";
import type { Thumbnail } from "../shared/inputs";

export interface Criterion {
  name: string;
  settings: string;
  meaning: string;
  unit: string;
  /** How many things there are to hit. Null for a count. */
  total: number | null;
  /** The criterion whose cells are drawn when this one is chosen. */
  colouredBy: number | null;
  unreachable: string[];
}

export interface Network {
  title: string;
  convention: string;
  leftOut: string[];
  layers: Layer[];
  criteria: Criterion[];
  /** The criterion that is shown until the user chooses one. */
  opening: number;
}

/** A flag in 1 bit, the lower and upper corner in 2, or a share in 8. */
export type Bits = 1 | 2 | 8;

export interface Figure {
  text: string;
  detail: string;
  /** Why some layers read 0%, where the cause is known. */
  whyZero: string;
  layers?: string[];
  cells: { bits: Bits; data: DataView } | null;
}

export interface Progress {
  status: "" | "live" | "measuring" | "comparing" | "detached";
  scope: string;
  notes: string[];
  /** Rows of the inputs seen, then each criterion's count. */
  curve: DataView;
  figures: Figure[];
}

export interface Cards {
  caption: string;
  inputs: ({ label: string; value: string } & Thumbnail)[];
}

export interface Neuron extends Place {
  facts: [string, string][];
  sections: { levels: DataView; low: string; high: string } | null;
  strongest: Cards | null;
  /** It has no hit under the chosen criterion, and could have one. */
  canReach: boolean;
  /** `status` says how the opening of the inspector goes. */
  reached: (Cards & { code?: string; status?: string }) | null;
}
