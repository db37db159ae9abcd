/** The whole stepper. It knows nothing of kernels or widgets: it is given a scene, and reports to a driver. */

import { button, el, keepPlainKeys, setText } from "../shared/dom";
import { drawInputView, drawPlayer, showPng } from "../shared/inputs";
import { drawOutputs } from "../shared/outputs";
import { Picture, Section, Story } from "../shared/parts";
import { KERNEL_GONE } from "../shared/widget";
import { drawNeurons, drawTerms } from "./charts";
import type { Driver } from "./driver";
import { Findings } from "./findings";
import { RectangleEditor } from "./rectangle";
import type { Gallery, Scene } from "./scene";
import { SettingsBar } from "./settings";
import { ConditionSliders } from "./sliders";
import { Transport } from "./transport";

const TALLEST = 240;
const DOING = { paused: "● Waiting for the kernel", playing: "● Playing", running: "● Running all" };

export class StepperView {
  readonly element: HTMLElement;
  private readonly title = el("b");
  private readonly status = el("span", "dxnb-status");
  private readonly story = new Story();
  private readonly pictures = [new Picture(), new Picture(), new Picture(), new Picture()] as const;
  private readonly inputView = el("div", "dxnb-pictures");
  private readonly outputs = new Section("dxnb-outputs");
  private readonly terms = new Section("dxnb-chart dxnb-terms");
  private readonly neurons = new Section("");
  private readonly findings: Findings;
  private readonly reopened: HTMLElement;
  private readonly notes = el("small", "dxnb-footer");
  private readonly transport: Transport;
  private readonly settings: SettingsBar;
  private readonly sliders: ConditionSliders;
  private readonly rectangle: RectangleEditor;
  private drawn: [Scene, number] | null = null;

  constructor(private readonly driver: Driver) {
    this.transport = new Transport(driver);
    this.findings = new Findings((command) => {
      driver.ask(command);
    });
    const goBack = (): void => {
      driver.ask({ command: "reopen", seed: null });
    };
    const hint = el("span", "dxnb-hint", "This is an earlier finding. The search is where you left it.");
    this.reopened = el("div", "dxnb-transport", button("Back to the search", goBack), hint);
    this.reopened.hidden = true;
    this.settings = new SettingsBar(driver);
    this.sliders = new ConditionSliders(driver);
    this.rectangle = new RectangleEditor((value) => {
      driver.ask({ command: "change", name: "rectangle", value });
    });
    this.pictures[1].frame.append(this.rectangle.element);
    this.inputView.append(...this.pictures.map((picture) => picture.element));
    this.element = el(
      "div",
      "dxnb-view",
      el("div", "dxnb-header", this.title, this.status),
      this.transport.element,
      this.reopened,
      this.story.element,
      this.story.error,
      el("div", "dxnb-stage", this.inputView, this.outputs.element),
      this.sliders.element,
      this.settings.element,
      el("div", "dxnb-stage", this.terms.element, this.neurons.element),
      this.findings.element,
      this.notes,
    );
    keepPlainKeys(this.element, (event) => event.key.startsWith("Arrow"));
  }

  update(scene: Scene | null, gallery: Gallery | null, error: string, hasKernel: boolean): void {
    const { isBusy, mode } = this.driver;
    const doing = isBusy || mode !== "paused" ? DOING[mode] : scene?.isDone ? "All seeds are finished" : "";
    setText(this.status, hasKernel ? doing : KERNEL_GONE);
    this.status.dataset.status = !hasKernel ? "detached" : isBusy && mode === "paused" ? "waiting" : "";
    this.transport.element.inert = this.reopened.inert = this.sliders.element.inert = !hasKernel;
    this.settings.element.inert = this.rectangle.element.inert =
      !hasKernel || !scene?.canChange || scene.isReopened;
    setText(this.story.error, error);
    if (!scene) return;
    this.transport.element.hidden = scene.isReopened;
    this.reopened.hidden = !scene.isReopened;
    this.transport.update(scene);
    this.settings.update(scene.controls);
    this.sliders.update(scene.sliders);
    if (!isBusy) this.rectangle.update(scene.isReopened ? null : scene.controls.rectangle, scene.imageSize);
    this.findings.update(gallery, scene, hasKernel);
    // A hidden view has no width, as while the theme changes.
    const width = this.terms.element.clientWidth || (this.drawn?.[1] ?? 400);
    if (scene !== this.drawn?.[0] || width !== this.drawn[1]) this.draw(scene, width);
  }

  private draw(scene: Scene, width: number): void {
    this.drawn = [scene, width];
    this.element.dataset.outcome =
      scene.failsByHand === null ? scene.outcome : scene.failsByHand ? "found" : "";
    setText(this.title, scene.title);
    this.story.tell(scene);
    const [rows, columns] = scene.imageSize ?? [1, 1];
    const count = scene.pictures.length;
    if (!count) this.inputView.replaceChildren(...drawInputView(scene));
    this.inputView.dataset.count = String(count);
    this.pictures.forEach((picture, at) => (picture.element.hidden = at >= count));
    scene.pictures.forEach(({ name, caption, png, sound }, at) => {
      const picture = this.pictures[at];
      if (!picture || !png) return;
      picture.player.replaceChildren(...(sound ? [drawPlayer(name, sound)] : []));
      setText(picture.name, name);
      setText(
        picture.caption,
        at === 1 && scene.controls.rectangle && scene.outcome === "unfinished"
          ? "drag the rectangle"
          : caption,
      );
      showPng(picture.image, png, `${name}: ${caption}`);
      Object.assign(picture.frame.style, {
        aspectRatio: columns / rows,
        maxWidth: `${(TALLEST * columns) / rows}px`,
      });
    });
    this.outputs.show(scene.outputs.title, drawOutputs(scene.outputs));
    this.terms.show("The objective's terms", drawTerms(scene.terms, scene.step, width));
    this.neurons.element.hidden = !scene.neurons.length;
    this.neurons.show(scene.neuronsTitle, drawNeurons(scene.neurons));
    setText(this.notes, scene.notes.join(" "));
  }
}
