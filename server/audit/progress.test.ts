import { expect, test } from "vitest";
import { auditProgress } from "./progress.ts";

test.for([
  [true, "\r\u001B[K500 judged, reading\r\u001B[K"],
  [false, ""],
])("progress is one line that fits and is erased, on a terminal alone: %s", ([isTTY, expected]) => {
  let shown = "";
  const { show, clear } = auditProgress({ isTTY, columns: 20, write: (text) => (shown += text) });
  show("deployments.apps", 500);
  clear();
  expect(shown).toBe(expected);
});
