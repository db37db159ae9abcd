import { LabIcon } from "@jupyterlab/ui-components";

const cells = [0, 1, 2].flatMap((row) =>
  [0, 1, 2].map((column) => {
    const opacity = row + column < 2 || (row === 0 && column === 2) ? 0.35 : 1;
    return `<rect x="${3 + 6.5 * column}" y="${3 + 6.5 * row}" width="5" height="5" rx="1" opacity="${opacity}"/>`;
  }),
);

/** Nine neurons, some of them covered. */
export const icon = new LabIcon({
  name: "dxnb:icon",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><g class="jp-icon3 jp-icon-selectable" fill="#616161">${cells.join("")}</g></svg>`,
});
