/** Asks the kernel for the input at a point of the map, one at a time. Of many waiting points only the last is sent. */

import type { AnyModel } from "@anywidget/types";

import type { Pointed } from "./scene";

export interface PointingTraits {
  pointed: Pointed | null;
}

export function pointing(model: AnyModel<PointingTraits>, isLive: () => boolean): (point: number) => void {
  let wanted: number | null = null;
  let asked: number | null = null;
  const ask = (): void => {
    if (asked !== null || wanted === null || wanted === model.get("pointed")?.point || !isLive()) return;
    asked = wanted;
    model.send({ command: "point", point: asked });
  };
  model.on("change:pointed", () => {
    // The answer may be to another view of the same widget, and two must not outbid each other.
    if (wanted === asked) wanted = null;
    asked = null;
    ask();
  });
  return (point) => {
    wanted = point;
    ask();
  };
}
