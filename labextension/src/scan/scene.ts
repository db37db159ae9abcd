/** What the view of a scan receives and sends. dxnb/notebook/scan/scene.py is the other end. */

import type { Portrait } from "../shared/inputs";

export type ViewName = "coverage" | "stepper" | "inspector";

export interface ShownInput extends Portrait {
  /** Each is empty where there is none. */
  label: string;
  said: string;
  isWrong: boolean;
}

export interface Row {
  heading: string;
  inputs: ShownInput[];
}

export interface Problem {
  id: number;
  /** What `report.check(accept=)` knows it by. */
  name: string;
  severity: "serious" | "notable";
  title: string;
  summary: string;
  advice: string;
  code: string;
  details: string[];
  rows: Row[];
}

/** A check's question, and what came of it. */
export type Outcome = [string, string];

export interface Scene {
  title: string;
  level: "serious" | "unsure" | "notable" | "sound";
  headline: string;
  sentence: string;
  /** Null once the scan has ended. */
  progress: { done: number; total: number; question: string } | null;
  performance: string;
  mistakes: Row[];
  problems: Problem[];
  sound: Outcome[];
  skipped: Outcome[];
  notes: string[];
  /** By a problem's id, the views that it can open, the best first. A saved scan has none. */
  views?: Record<string, ViewName[]>;
  /** The problem whose button was clicked last. */
  openedFrom?: number | null;
}

export interface Command {
  command: "open";
  problem: number;
  view: ViewName;
}
