/** The messages of the comm. dxnb/notebook/link is the other end, and docs/extension.md describes them. */

import type { Criterion } from "../coverage/scene";
import type { Drift, Trend } from "../drift/scene";

export const TARGET = "dxnb";
export const COMM_PREFIX = "dxnb-link-";
export const PROTOCOL = 1;

export interface Model {
  id: string;
  /** Empty for a monitored model that no variable holds. */
  expression: string;
  name: string;
}

export interface Result {
  id: string;
  expression: string;
  kind: string;
  counts: string;
}

export interface Monitor {
  id: string;
  model: string;
  inputs: number;
  criteria: (Criterion & { label: string; slots: number })[];
  figures: string[];
  /** Rows of the inputs seen, then each criterion's count. */
  curve: DataView;
  layers: string[];
  /** A row for each layer: its neurons, then each criterion's hits. */
  hits: DataView;
  notes: string[];
  /** The criterion to show if the settings' one is not measured. An older kernel sends none of these. */
  opening?: number;
  whyZero?: string[];
  /** Null without a profile. */
  drift?: (Trend & Pick<Drift, "headline" | "sentence" | "drifted">) | null;
}

export interface Badge {
  model: string;
  inputs: string;
  gains: { name: string; text: string }[];
  /** Only if the cell's inputs drifted. */
  drift?: { text: string; detail: string };
}

export interface State {
  models: Model[];
  results: Result[];
  monitors: Monitor[];
  /** By the cell's id. */
  badges: Record<string, Badge[]>;
}

export type Part = "x_test" | "y_test" | "x_train" | "y_train";

export interface DataSets {
  model: string;
  /** A name that no variable has. */
  keptAs: string;
  /** `options` go on the line if it is chosen as the test inputs. */
  candidates: { expression: string; detail: string; options: string }[];
  guesses: Record<Part, string | null>;
}

export interface Answer {
  outcome: "done" | "failed" | "exists";
  text: string;
  /** A cell that does the same. Empty if there is none. */
  code: string;
  /** In answer to `scan`. */
  dataSets?: DataSets;
}

export type Message = { protocol: number; version: string } & (
  ({ type: "state" } & State) | ({ type: "answer"; ticket: string } & Answer) | { type: "refusal" }
);

export type Action = "attach" | "detach" | "reset" | "save" | "scan";

export interface Order {
  command: Action;
  id: string;
  /** One of the model's monitors. Without it, Reset means all, and Save the one that the magic would. */
  monitor?: string;
  path?: string;
  replace?: boolean;
}

/** The place of the criterion that the settings ask for, or else `otherwise`. */
export function headline(criteria: { name: string }[], wanted: string, otherwise = 0): number {
  const place = criteria.findIndex(({ name }) => name === wanted);
  return place < 0 ? otherwise : place;
}
