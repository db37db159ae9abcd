/** Training and test inputs in two dimensions. Each set has its own shape as well as its own colour. */

import { rows } from "../shared/binary";
import { freshContext, paletteOf, type Palette } from "../shared/cells";
import { consume, el } from "../shared/dom";

interface Point {
  x: number;
  y: number;
  isTest: boolean;
  gap: number;
}

const [HEIGHT, MARGIN] = [250, 12];
const SHORTEST_STEP = 8; // Pixels, or crossing a cluster would take hundreds of keys.
const DIRECTIONS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1] ?? 0;
}

function drawPoint(context: CanvasRenderingContext2D, { x, y, isTest, gap }: Point, palette: Palette): void {
  context.beginPath();
  if (isTest) {
    context.moveTo(x - 2.5, y);
    context.lineTo(x + 2.5, y);
    context.moveTo(x, y - 2.5);
    context.lineTo(x, y + 2.5);
    context.globalAlpha = 0.75;
    context.strokeStyle = palette.on;
    context.stroke();
  } else {
    if (gap < 0) context.arc(x, y, 1.8, 0, 2 * Math.PI);
    else {
      context.moveTo(x, y - 3);
      context.lineTo(x + 3, y + 2.5);
      context.lineTo(x - 3, y + 2.5);
    }
    context.globalAlpha = gap < 0 ? 0.3 : 0.85;
    context.fillStyle = gap < 0 ? palette.ink : palette.focus;
    context.fill();
  }
}

export class InputMap {
  readonly element: HTMLElement;
  private readonly canvas = el("canvas");
  private readonly ring = el("span", "dxnb-ring");
  private readonly numbers = el("div");
  private readonly table: number[][];
  private points: Point[] = [];
  private pointed: number | null = null;
  private drawn = "";

  constructor(
    points: DataView,
    private readonly point: (at: number) => void,
  ) {
    this.table = rows(points, 4);
    this.element = Object.assign(el("div", "dxnb-input-map", this.canvas, this.numbers, this.ring), {
      tabIndex: 0,
      role: "application",
      ariaLabel: "Map of the training and test inputs. The arrow keys move from input to input.",
    });
    this.canvas.onpointermove = this.canvas.onpointerdown = ({ offsetX, offsetY }) => {
      this.pointAtLeast(({ x, y }) => Math.hypot(x - offsetX, y - offsetY));
    };
    this.element.onkeydown = (event) => {
      const direction = DIRECTIONS[event.key];
      if (!direction) return;
      consume(event);
      this.step(...direction);
    };
  }

  update(pointed: number | null): void {
    const [width, palette] = [this.element.clientWidth, paletteOf(this.element)];
    const look = JSON.stringify([width, palette]);
    if (look !== this.drawn) this.draw(width, palette);
    [this.drawn, this.pointed] = [look, pointed];
    const point = this.points[pointed ?? -1];
    this.ring.hidden = !point;
    if (point) Object.assign(this.ring.style, { left: `${point.x}px`, top: `${point.y}px` });
  }

  /** To the nearest input that way, where straight ahead counts as nearer than off to the side. */
  private step(right: number, down: number): void {
    const from = this.points[this.pointed ?? -1] ?? { x: this.element.clientWidth / 2, y: HEIGHT / 2 };
    const cost = (least: number) => (to: Point) => {
      const [x, y] = [to.x - from.x, to.y - from.y];
      const ahead = x * right + y * down;
      return ahead > least ? ahead + 2 * Math.abs(x * down + y * right) : Infinity;
    };
    if (!this.pointAtLeast(cost(SHORTEST_STEP))) this.pointAtLeast(cost(0));
  }

  private pointAtLeast(cost: (point: Point) => number): boolean {
    const costs = this.points.map(cost);
    const least = Math.min(...costs);
    if (least < Infinity && costs.indexOf(least) !== this.pointed) this.point(costs.indexOf(least));
    return least < Infinity;
  }

  private draw(width: number, palette: Palette): void {
    this.points = this.table.map(([x = 0, y = 0, isTest, gap = -1]) => ({
      x: MARGIN + x * (width - 2 * MARGIN),
      y: MARGIN + (1 - y) * (HEIGHT - 2 * MARGIN),
      isTest: isTest === 1,
      gap,
    }));
    const context = freshContext(this.canvas, width, HEIGHT);
    const depth = ({ isTest, gap }: Point): number => (isTest ? 1 : gap < 0 ? 0 : 2);
    for (const point of [...this.points].sort((a, b) => depth(a) - depth(b))) {
      if (context) drawPoint(context, point, palette);
    }
    const gaps = new Set(this.points.map(({ gap }) => gap).filter((gap) => gap >= 0));
    this.numbers.replaceChildren(...[...gaps].map((gap) => this.numberOf(gap)));
  }

  private numberOf(gap: number): HTMLElement {
    const inside = this.points.filter((point) => point.gap === gap);
    const number = el("span", "dxnb-gap-number", String(gap + 1));
    number.style.left = `${median(inside.map(({ x }) => x))}px`;
    number.style.top = `${Math.max(MARGIN, median(inside.map(({ y }) => y)) - 20)}px`;
    return number;
  }
}
