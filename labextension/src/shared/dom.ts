/** Builders for elements. Strings always become text nodes, so a user's names are never parsed as markup. */

type Child = Node | string;

export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: Child[]
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** Leaves equal text alone, so that a selection survives an update and a screen reader stays quiet. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Keeps JupyterLab's command-mode shortcuts away from a key that a control has handled. */
export function consume(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

/** Turn it off with `ariaDisabled`, since a disabled button would drop the keyboard's focus. */
export function button(text: string, onClick: () => void, className = ""): HTMLButtonElement {
  const element = el("button", `dxnb-button ${className}`, text);
  element.addEventListener("click", () => {
    if (element.ariaDisabled !== "true") onClick();
  });
  return element;
}

/** Plain keys are the view's own. Shift+Enter and the like stay Jupyter's, unless `isOwn` claims them. */
export function keepPlainKeys(view: HTMLElement, isOwn?: (event: KeyboardEvent) => boolean): void {
  view.addEventListener("keydown", (event) => {
    const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.altKey);
    if ((isPlain && event.key !== "Escape") || isOwn?.(event)) event.stopPropagation();
  });
}

export function label(text: string, x: number, y: number, anchor: string): SVGElement {
  return svg("text", { x, y, "text-anchor": anchor }, text);
}

export function titled<E extends HTMLElement>(element: E, title: string): E {
  return Object.assign(element, { title });
}

/** A control keeps the keyboard's focus through a redraw by this key. */
export function keyed<E extends HTMLElement>(element: E, key: string): E {
  element.dataset.key = key;
  return element;
}

export function keepingFocus(within: HTMLElement, redraw: () => void): void {
  const focused = within.querySelector<HTMLElement>(":focus");
  redraw();
  const key = focused?.dataset.key;
  const heir =
    key === undefined ? focused : within.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
  heir?.focus({ preventScroll: true });
}
