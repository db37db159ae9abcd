/** What the view of gaps receives. dxnb/notebook/gaps_scene.py is the other end. */

import type { Card } from "../shared/gallery";

export interface Region {
  summary: string;
  /** Typical training inputs, and their points on the map. */
  inputs: Card[];
  points: number[];
}

export interface Gaps {
  title: string;
  nextStep: string;
  remarks: string[];
  regions: Region[];
  /** Rows of x and y from 0 to 1, whether it is a test, and its gap or -1. */
  points: DataView;
}

/** The input at one point of the map. */
export interface Pointed extends Card {
  point: number;
}
