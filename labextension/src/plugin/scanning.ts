/** Starts a scan from the sidebar: the user chooses the data, and the magic runs in a cell that they can see. */

import { Dialog, showDialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";

import { el } from "../shared/dom";
import type { DataSets, Part } from "./protocol";

const FIELDS: Record<Part, string> = {
  x_test: "Test inputs",
  y_test: "Test labels",
  x_train: "Training inputs",
  y_train: "Training labels",
};

class Choices extends Widget {
  private readonly selects = new Map<Part, HTMLSelectElement>();
  private readonly line = el("pre", "dxnb-scan-line");

  constructor(private readonly sets: DataSets) {
    super();
    this.addClass("dxnb-scan-choices");
    for (const [part, name] of Object.entries(FIELDS) as [Part, string][]) {
      const options = sets.candidates.map(
        (it) => new Option(`${it.expression} (${it.detail})`, it.expression),
      );
      const select = el("select", "", ...(part === "x_test" ? [] : [new Option("None", "")]), ...options);
      select.value = sets.guesses[part] ?? select.value;
      select.ariaLabel = name;
      this.selects.set(part, select);
      this.node.append(el("label", "", name, select));
    }
    const show = (): void => {
      this.line.textContent = this.getValue();
    };
    this.node.append(
      el("p", "", "Only the test inputs are needed. With the others, more checks can run."),
      this.line,
    );
    this.node.addEventListener("change", show);
    show();
  }

  getValue(): string {
    // An expression may hold spaces only within brackets, as in `sets["my data"]`, so none needs enclosing.
    const [x, y, xTrain, yTrain] = [...this.selects.values()].map(({ value }) => value);
    const train = xTrain && `--train ${yTrain ? `(${xTrain}, ${yTrain})` : xTrain}`;
    const options = this.sets.candidates.find(({ expression }) => expression === x)?.options;
    return [`${this.sets.keptAs} = %dnn_scan`, this.sets.model, x, y, train, options]
      .filter(Boolean)
      .join(" ");
  }
}

/** Null if the user cancels. */
export async function chooseScan(sets: DataSets): Promise<string | null> {
  const buttons = [Dialog.cancelButton(), Dialog.okButton({ label: "Scan" })];
  const { value } = await showDialog<string>({
    title: `Scan ${sets.model}`,
    body: new Choices(sets),
    buttons,
  });
  return value;
}
