/** The occlusion's rectangle over an image: drag it, drag its corner, or draw a new one beside it. */

import { consume, el } from "../shared/dom";
import type { Rectangle } from "./scene";

type Point = [row: number, column: number];

const ARROWS: Record<string, Point> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

const within = (value: number, least: number, most: number): number => Math.max(least, Math.min(most, value));

export class RectangleEditor {
  readonly element: HTMLElement;
  private readonly corner = el("div", "dxnb-corner");
  private readonly box = el("div", "dxnb-rectangle", this.corner);
  private rectangle: Rectangle = { top: 0, left: 0, height: 1, width: 1 };
  private size: Point = [1, 1];
  private dragged: ((to: Point) => Rectangle) | null = null;

  constructor(onSet: (rectangle: Rectangle) => void) {
    this.element = el("div", "dxnb-overlay", this.box);
    Object.assign(this.box, { tabIndex: 0, role: "application" });
    this.element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      consume(event);
      this.box.focus({ preventScroll: true });
      this.element.setPointerCapture(event.pointerId);
      this.dragged = this.grip(event);
    });
    this.element.addEventListener("pointermove", (event) => {
      if (this.dragged) this.place(this.dragged(this.point(event)));
    });
    this.element.addEventListener("lostpointercapture", () => {
      this.dragged = null;
      onSet(this.rectangle);
    });
    this.box.addEventListener("keydown", (event) => {
      const by = ARROWS[event.key];
      if (!by) return;
      consume(event);
      this.place(event.shiftKey ? this.resized(this.rectangle, by) : this.moved(this.rectangle, by));
      onSet(this.rectangle);
    });
  }

  update(rectangle: Rectangle | null, size: Point | null): void {
    this.element.hidden = !rectangle || !size;
    if (!rectangle || !size || this.dragged) return;
    this.size = size;
    this.place(rectangle);
  }

  private grip(event: PointerEvent): (to: Point) => Rectangle {
    const [from, start] = [this.point(event), this.rectangle];
    const by = (to: Point): Point => [Math.round(to[0] - from[0]), Math.round(to[1] - from[1])];
    if (event.target === this.corner) return (to) => this.resized(start, by(to));
    if (event.target === this.box) return (to) => this.moved(start, by(to));
    const span = (axis: 0 | 1, to: Point): Point => {
      const ends = [from[axis], to[axis]].map((end) => within(Math.floor(end), 0, this.size[axis] - 1));
      return [Math.min(...ends), Math.max(...ends) - Math.min(...ends) + 1];
    };
    return (to) => {
      const [[top, height], [left, width]] = [span(0, to), span(1, to)];
      return height * width > 1 ? { top, left, height, width } : start;
    };
  }

  private moved(start: Rectangle, [down, right]: Point): Rectangle {
    const top = within(start.top + down, 0, this.size[0] - start.height);
    return { ...start, top, left: within(start.left + right, 0, this.size[1] - start.width) };
  }

  private resized(start: Rectangle, [down, right]: Point): Rectangle {
    const height = within(start.height + down, 1, this.size[0] - start.top);
    return { ...start, height, width: within(start.width + right, 1, this.size[1] - start.left) };
  }

  private point({ clientX, clientY }: PointerEvent): Point {
    const { top, left, height, width } = this.element.getBoundingClientRect();
    return [((clientY - top) / height) * this.size[0], ((clientX - left) / width) * this.size[1]];
  }

  private place(rectangle: Rectangle): void {
    const { top, left, height, width } = (this.rectangle = rectangle);
    const share = (pixels: number, axis: 0 | 1): string => `${(100 * pixels) / this.size[axis]}%`;
    Object.assign(this.box.style, {
      top: share(top, 0),
      left: share(left, 1),
      height: share(height, 0),
      width: share(width, 1),
    });
    this.box.ariaLabel = this.box.title =
      `Rectangle of ${height} × ${width} at row ${top}, column ${left}. ` +
      "Drag it, or move it with the arrow keys and resize it with Shift.";
  }
}
