/** A black square to draw on in white, with a mouse, a pen or a finger. */

import { consume, el } from "../shared/dom";

/** As a share of the side: about what MNIST's writers used. */
const PEN = 1 / 12;

export class Canvas {
  readonly element = el("canvas", "dxnb-canvas");
  private readonly context: CanvasRenderingContext2D | null;
  private last: [number, number] | null = null;

  constructor(
    private readonly side: number,
    private readonly onDraw: (grey: Uint8Array<ArrayBuffer>) => void,
  ) {
    const { element } = this;
    Object.assign(element, { width: side, height: side, role: "img", ariaLabel: "Drawing pad" });
    this.context = element.getContext("2d", { willReadFrequently: true });
    this.show();
    element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      consume(event);
      element.setPointerCapture(event.pointerId);
      this.lineTo(event);
    });
    element.addEventListener("pointermove", (event) => {
      if (this.last) this.lineTo(event);
    });
    element.addEventListener("lostpointercapture", () => {
      this.last = null;
      this.tell();
    });
  }

  get isDrawing(): boolean {
    return this.last !== null;
  }

  /** With a picture, or with nothing. */
  fill(picture?: CanvasImageSource): void {
    this.show(picture);
    this.tell();
  }

  /** Without telling the kernel. */
  show(picture?: CanvasImageSource): void {
    this.context?.fillRect(0, 0, this.side, this.side);
    if (picture) this.context?.drawImage(picture, 0, 0, this.side, this.side);
  }

  private lineTo({ clientX, clientY }: PointerEvent): void {
    const [{ context, side }, box] = [this, this.element.getBoundingClientRect()];
    if (!context) return;
    const to: [number, number] = [
      ((clientX - box.left) / box.width) * side,
      ((clientY - box.top) / box.height) * side,
    ];
    Object.assign(context, { strokeStyle: "#fff", lineWidth: PEN * side, lineCap: "round" });
    context.beginPath();
    context.moveTo(...(this.last ?? to));
    context.lineTo(...to);
    context.stroke();
    this.last = to;
    this.tell();
  }

  private tell(): void {
    const pixels = this.context?.getImageData(0, 0, this.side, this.side).data;
    this.onDraw(Uint8Array.from({ length: this.side ** 2 }, (_, at) => pixels?.[4 * at + 1] ?? 0));
  }
}
