/** "Copy as code": the button, what it says afterwards, and the code, which shows once it is copied. */

import { button, el, setText } from "./dom";

export class Copier {
  readonly button: HTMLButtonElement;
  readonly status = Object.assign(el("small"), { role: "status" });
  readonly code = Object.assign(el("pre", "dxnb-code"), { hidden: true });

  constructor(
    text = "Copy as code",
    private readonly done = "Copied.",
  ) {
    this.button = button(text, () => void this.copy());
  }

  set(code: string): void {
    if (code !== this.code.textContent) setText(this.status, "");
    setText(this.code, code);
  }

  private async copy(): Promise<void> {
    this.code.hidden = false;
    try {
      await navigator.clipboard.writeText(this.code.textContent);
      setText(this.status, this.done);
    } catch {
      // A page that is not served securely has no clipboard.
      getSelection()?.selectAllChildren(this.code);
      setText(this.status, "Selected: copy it with the keyboard.");
    }
  }
}
