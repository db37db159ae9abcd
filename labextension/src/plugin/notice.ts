/** What the sidebar says of each state of the link, and which button goes with it. */

import type { Link } from "./link";
import { PROTOCOL } from "./protocol";

export interface Notice {
  state: string;
  text: string;
  remedy?: "load" | "kernel" | "ask" | "course";
}

export const REMEDIES = {
  load: "Load dxnb",
  kernel: "Choose a kernel",
  ask: "Ask again",
  course: "Open the course",
};

export function noticeOf(link: Link | null): Notice {
  if (!link) return { state: "No notebook", text: "Open a notebook to see its models.", remedy: "course" };
  if (link.phase === "no kernel")
    return { state: "No kernel", text: "This notebook has no running kernel.", remedy: "kernel" };
  if (!link.isConnected) return { state: "Connecting", text: "Waiting for the connection to the kernel." };
  switch (link.phase) {
    case "other language":
      return { state: "Not Python", text: "dxnb needs a Python kernel.", remedy: "kernel" };
    case "asking":
      return link.isBusy
        ? {
            state: "Busy",
            text: "The kernel is running a cell. Its models appear when a monitor is fed, or the cell ends.",
          }
        : { state: "Connecting", text: "Asking the kernel whether dxnb is loaded." };
    case "silent":
      return { state: "No answer", text: "The kernel has not answered.", remedy: "ask" };
    case "not loaded":
      return link.wasRestarted
        ? {
            state: "Restarted",
            text: "The kernel was restarted, and its monitors have gone.",
            remedy: "load",
          }
        : {
            state: "Not loaded",
            text: "dxnb is not loaded in this kernel. The button runs a cell with %load_ext dxnb.",
            remedy: "load",
          };
    case "versions differ":
      return {
        state: "Versions differ",
        text:
          `The kernel's dxnb ${link.kernelVersion} does not speak this sidebar's protocol ${PROTOCOL}. Install the same ` +
          "dxnb for the kernel and for JupyterLab, and restart both. Magics and widgets still work.",
      };
    case "linked": {
      const waiting =
        link.isWaiting && link.isBusy ? "Your action waits for the running and queued cells." : "";
      const empty = link.state?.models.length ? "" : "No variable holds a model yet.";
      return { state: link.isBusy ? "Busy" : "Ready", text: waiting || empty };
    }
  }
}
