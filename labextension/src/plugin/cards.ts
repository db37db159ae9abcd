/** A model in the sidebar, and under it each of its monitors. They are updated in place, so a click is never lost. */

import { drawCurve } from "../coverage/curve";
import { Tiles } from "../coverage/tiles";
import { drawTrend } from "../drift/trend";
import { rows } from "../shared/binary";
import { Deck } from "../shared/deck";
import { button, el, keepingFocus, setText } from "../shared/dom";
import { plural } from "../shared/words";
import { drawLayers, type Paths } from "./layerTree";
import { headline, type Action, type Model, type Monitor, type Result } from "./protocol";

export type Act = (action: Action, id: string, monitor?: string) => void;

class MonitorCard {
  readonly element: HTMLElement;
  private readonly tiles: Tiles;
  private readonly scope = el("span", "dxnb-scope");
  private readonly drift = el("div", "dxnb-chart");
  private readonly notes = el("small", "dxnb-notes");
  private readonly curve = el("div", "dxnb-chart dxnb-curve");
  private readonly heading = el("div", "dxnb-heading");
  private readonly whyZero = el("small", "dxnb-why");
  private readonly tree = el("div", "dxnb-tree");
  private readonly paths: Paths = { folded: new Set(), unabridged: new Set() };
  private chosen: number | null = null;
  private drawn: [Monitor, number, number] | null = null;

  constructor(monitor: Monitor, act: Act, redraw: () => void) {
    this.tiles = new Tiles(monitor.criteria, (index) => {
      this.chosen = index;
      redraw();
    });
    const buttons = [
      button("Reset", () => {
        act("reset", monitor.model, monitor.id);
      }),
      button("Save", () => {
        act("save", monitor.model, monitor.id);
      }),
    ];
    Object.assign(this.tree, { tabIndex: 0, role: "group", ariaLabel: "Layers" });
    const top = el("div", "dxnb-line", this.scope, ...buttons);
    this.element = el(
      "div",
      "dxnb-monitor",
      top,
      this.drift,
      this.tiles.element,
      this.notes,
      this.curve,
      this.heading,
      this.tree,
      this.whyZero,
    );
  }

  update(monitor: Monitor, wanted: string): void {
    const chosen = this.chosen ?? headline(monitor.criteria, wanted, monitor.opening);
    const width = this.curve.clientWidth;
    const criterion = monitor.criteria[chosen];
    if (!criterion || this.drawn?.every((part, at) => part === [monitor, chosen, width][at])) return;
    this.drawn = [monitor, chosen, width];
    const points = rows(monitor.curve, 1 + monitor.criteria.length);
    const figures = monitor.figures.map((text, at) => ({
      text,
      detail: monitor.criteria[at]?.meaning ?? "",
    }));
    setText(this.scope, monitor.inputs ? plural(monitor.inputs, "input") : "No inputs yet");
    this.showDrift(monitor, Math.max(120, width));
    setText(this.whyZero, monitor.whyZero?.[chosen] ?? "");
    setText(this.notes, monitor.notes.join("\n"));
    this.tiles.update(figures, points.at(-1)?.slice(1) ?? [], chosen);
    this.curve.replaceChildren(drawCurve(points, criterion, chosen, Math.max(120, width)));
    const column = criterion.colouredBy;
    const label = monitor.criteria[column ?? -1]?.label;
    setText(this.heading, label && monitor.layers.length ? `Layers by ${label}, lowest first` : "");
    keepingFocus(this.tree, () => {
      this.tree.replaceChildren(...(column === null ? [] : drawLayers(monitor, column, this.paths)));
    });
  }

  private showDrift({ drift }: Monitor, width: number): void {
    this.drift.hidden = !drift;
    if (!drift) return;
    this.drift.dataset.alarm = String(drift.drifted);
    const verdict = el("div", "dxnb-finding-title", el("b", "", drift.headline), " ", drift.sentence);
    this.drift.replaceChildren(verdict, ...(drift.calls.length ? [drawTrend(drift, width, 70)] : []));
  }
}

class Row {
  readonly title = el("b");
  readonly detail = el("small");
  readonly button: HTMLButtonElement;
  readonly line: HTMLElement;

  constructor(onClick: () => void) {
    this.button = button("", onClick);
    this.line = el(
      "div",
      "dxnb-line",
      el("div", "dxnb-names", this.title, this.detail),
      el("span", "dxnb-line", this.button),
    );
  }

  show(title: string, detail: string, verb: string): void {
    setText(this.title, title);
    setText(this.detail, detail);
    setText(this.button, verb);
    this.title.title = title;
    this.button.ariaLabel = `${verb} ${title}`;
  }
}

export class ModelCard {
  readonly element: HTMLElement;
  private readonly row: Row;
  private readonly monitors: Deck<Monitor, MonitorCard>;
  private readonly scan: HTMLButtonElement;
  private action: Action = "attach";

  constructor({ id }: Model, act: Act, redraw: () => void) {
    this.row = new Row(() => {
      act(this.action, id);
    });
    this.scan = button("Scan", () => {
      act("scan", id);
    });
    this.scan.title = "Find out what is wrong with this model";
    this.row.button.before(this.scan);
    this.monitors = new Deck((monitor) => new MonitorCard(monitor, act, redraw));
    this.element = Object.assign(el("div", "dxnb-card", this.row.line, this.monitors.element), {
      role: "group",
    });
  }

  update({ expression, name }: Model, monitors: Monitor[], criterion: string): void {
    this.action = monitors.length ? "detach" : "attach";
    this.element.ariaLabel = expression || name;
    Object.assign(this.scan, { hidden: !expression, ariaLabel: `Scan ${expression}` });
    this.row.show(
      expression || name,
      expression ? name : "held by no variable",
      monitors.length ? "Detach" : "Attach",
    );
    this.monitors.update(monitors, (card, monitor) => {
      card.update(monitor, criterion);
    });
  }
}

export class ResultCard {
  readonly element: HTMLElement;
  private readonly row: Row;

  constructor({ id }: Result, act: Act) {
    this.row = new Row(() => {
      act("save", id);
    });
    this.element = el("div", "dxnb-card", this.row.line);
  }

  update({ expression, kind, counts }: Result): void {
    this.row.show(expression, `${kind}: ${counts}`, "Save");
  }
}
