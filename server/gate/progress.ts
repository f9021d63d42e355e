import type { Report } from "./report.ts";
import { formatLive, formatStatus, seconds } from "./text.ts";

export interface Screen {
  isTTY?: boolean;
  columns?: number;
  rows?: number;
  write(text: string): unknown;
}

export interface Progress {
  show: (report: Report) => void;
  /** Makes way for the final report. */
  clear: () => void;
}

/** A table that is redrawn in place on a terminal; anywhere else, a line whenever the reason for waiting changes. */
export function progressOn(screen: Screen): Progress {
  return screen.isTTY ? liveTable(screen) : plainLines(screen);
}

function liveTable(screen: Screen): Progress {
  let height = 0;
  const clear = () => {
    if (height > 0) screen.write(`\u001B[${height}F\u001B[J`);
    height = 0;
  };
  const show = (report: Report) => {
    // A line that wraps or scrolls away could not be erased.
    const lines = formatLive(report)
      .trimEnd()
      .split("\n")
      .slice(1 - (screen.rows || 24));
    clear();
    screen.write(lines.map((line) => `${line.slice(0, (screen.columns || 80) - 1)}\n`).join(""));
    height = lines.length;
  };
  return { show, clear };
}

function plainLines(screen: Screen): Progress {
  let last = "";
  const show = (report: Report) => {
    const status = formatStatus(report);
    if (report.cleanRounds === 0 && status !== last) screen.write(`${seconds(report)}: ${status}\n`);
    last = status;
  };
  return { show, clear: () => {} };
}
