import type { Screen } from "../gate/progress.ts";
import { printable } from "../support/text.ts";

const ERASE_LINE = "\r\u001B[K";

/** One line that is redrawn on a terminal. Anywhere else it shows nothing. */
export function auditProgress(screen: Screen) {
  // A line that wraps could not be erased.
  const draw = (text: string) => {
    if (screen.isTTY) screen.write(ERASE_LINE + text.slice(0, (screen.columns || 80) - 1));
  };
  return {
    show: (kind: string, objects: number) => draw(printable(`${objects} judged, reading ${kind}`)),
    clear: () => draw(""),
  };
}
