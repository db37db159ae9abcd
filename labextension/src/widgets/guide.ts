/** A walkthrough's guide. dxnb/notebook/widgets/guide.py is the other end. */

import type { RenderProps } from "@anywidget/types";
import { mount, type CommandedTraits } from "../shared/commanded";
import { Courier } from "../shared/courier";
import { button, el, keepPlainKeys, setText } from "../shared/dom";
import { KERNEL_GONE } from "../shared/widget";
import "./guide.css";

interface Scene {
  heading: string;
  titles: string[];
  at: number;
  text: string;
  task: string | null;
  /** The way on, when a try at the task has not worked. */
  hint: string;
  isWaiting: boolean;
  isDone: boolean;
  /** The task of the step before, if doing it led here. */
  justDone: string;
}

interface Traits extends CommandedTraits {
  scene: Scene;
}

interface Command {
  command: "go";
  step: number;
}

/** A teacher's text stays text. Only what stands between two pairs of stars is bold. */
function marked(text: string): (Node | string)[] {
  return text.split("**").map((part, at) => (at % 2 ? el("b", "", part) : part));
}

function page({ titles, at, text, task, hint, isDone, justDone }: Scene): Node[] {
  const done = (what: string): Node => el("p", "dxnb-done", "✓ Done: ", ...marked(what));
  return [
    ...(justDone ? [done(justDone)] : []),
    el("div", "dxnb-guide-title", titles[at] ?? ""),
    ...text.split("\n\n").map((paragraph) => el("p", "", ...marked(paragraph))),
    ...(task ? [isDone ? done(task) : el("p", "dxnb-task", ...marked(task))] : []),
    ...(hint ? [el("p", "dxnb-guide-hint", ...marked(hint))] : []),
  ];
}

function render({ model, el: host }: RenderProps<Traits>): () => void {
  return mount(model, host, (send, schedule) => {
    const courier = new Courier<Command>(send, schedule, () => "step");
    const go = (by: number) => (): void => {
      const { at, titles } = model.get("scene");
      if (!courier.isBusy && titles[at + by] !== undefined) courier.ask({ command: "go", step: at + by });
    };
    const [back, next] = [button("Back", go(-1)), button("Next", go(1))];
    const [place, status] = [el("small"), el("small", "dxnb-status")];
    const progress = Object.assign(el("progress"), { ariaLabel: "Steps" });
    const body = Object.assign(el("div"), { ariaLive: "polite" });
    const error = Object.assign(el("div", "dxnb-error"), { role: "alert" });
    const controls = el("div", "dxnb-transport", back, next, status);
    const element = el("div", "dxnb-view dxnb-guide", place, progress, controls, body, error);
    keepPlainKeys(element);
    let drawn: Scene | null = null;
    const draw = (hasKernel: boolean): void => {
      const scene = model.get("scene");
      const isLast = scene.at === scene.titles.length - 1;
      setText(place, `${scene.heading}: step ${scene.at + 1} of ${scene.titles.length}`);
      Object.assign(progress, { max: scene.titles.length, value: scene.at + 1 });
      setText(status, !hasKernel ? KERNEL_GONE : courier.isBusy ? "● Opening" : isLast ? "The end" : "");
      status.dataset.status = !hasKernel ? "detached" : courier.isBusy ? "waiting" : "";
      back.ariaDisabled = String(!hasKernel || !scene.at);
      next.ariaDisabled = String(!hasKernel || isLast);
      next.classList.toggle("dxnb-primary", !scene.isWaiting && !isLast);
      setText(error, model.get("error"));
      if (scene !== drawn) body.replaceChildren(...page((drawn = scene)));
    };
    return { courier, element, draw };
  });
}

export default { render };
