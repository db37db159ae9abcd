/** Counts, numbers and percentages as text, by the rules of dxnb/core/text.py. */

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Three significant digits, but every digit of the whole part: 0.123, 12.3, 287,346. */
export function number(value: number): string {
  const size = Math.abs(value);
  if (!size) return "0";
  if (size < 1e-4 || size >= 1e15)
    return value
      .toExponential(2)
      .replace(/\.?0*e/, "e")
      .replace(/-(\d)$/, "-0$1");
  return value.toLocaleString(
    "en",
    size < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

/** With one decimal, and a half rounds up. 0% and 100% are shown only when they are exact. */
export function percent(count: number, total: number): string {
  if (count === 0 || count === total) return count ? "100%" : "0%";
  const tenths = Math.floor((2000 * count + total) / (2 * total));
  return tenths ? `${(Math.min(tenths, 999) / 10).toFixed(1)}%` : "<0.1%";
}
