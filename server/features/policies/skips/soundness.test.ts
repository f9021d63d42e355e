// No skip is true of a write that its rule would refuse, and none fails.
import { test } from "vitest";
import { generate } from "../../../../test/library/generate.ts";
import { compilePolicy } from "../compile.ts";
import { generatedPolicy, widget, WIDGETS } from "./testing/generated.ts";
import { ADMIN, OPERATIONS, requestFor, SCALE, SEED, Tally, targetsOf } from "./testing/writes.ts";

const WRITES_FOR_A_POLICY = 40;

test("generated policies, on objects whose fields may have any type", { timeout: 120_000 * SCALE }, async () => {
  const tally = new Tally();
  const requests = generate(10 * WRITES_FOR_A_POLICY, SEED, (pick) => {
    const userInfo = pick([ADMIN, { username: "bob", groups: ["dev"] }]);
    return requestFor(WIDGETS, widget(pick), { operation: pick(OPERATIONS), oldObject: widget(pick), userInfo });
  });
  for (const [index, written] of generate(300 * SCALE, SEED, generatedPolicy).entries()) {
    const targets = targetsOf(compilePolicy(written.object, { served: [WIDGETS], exceptions: written.exceptions }));
    for (const request of requests.slice((index % 10) * WRITES_FOR_A_POLICY).slice(0, WRITES_FOR_A_POLICY)) {
      await tally.judge(targets, WIDGETS, request, written);
    }
  }
  tally.expectSound({ skipped: 3000 * SCALE, refused: 1500 * SCALE });
});
