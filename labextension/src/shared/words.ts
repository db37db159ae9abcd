/** Counts and shares, worded as dxnb/coverage/report.py words them. */

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** 0% and 100% are shown only when they are exact. */
export function percent(count: number, total: number): string {
  if (count === 0 || count === total) return count ? "100%" : "0%";
  const share = (100 * count) / total;
  return share < 0.05 ? "<0.1%" : `${Math.min(share, 99.9).toFixed(1)}%`;
}
