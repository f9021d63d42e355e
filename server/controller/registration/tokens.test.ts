import { expect, test } from "vitest";
import { NO_TOKEN, withToken } from "../../entries/token.ts";
import { TOKENS_ANNOTATION } from "../../probe/tokens.ts";
import { HOUR, MINUTE } from "../../support/time.ts";
import { planTokens } from "./tokens.ts";

const [TAKES, RELEASED] = [{ takesToken: true }, {}];

/** The plan for a configuration that an earlier plan was written to. */
function after({ token, record }, now, input = {}) {
  const configuration = {
    metadata: { annotations: { [TOKENS_ANNOTATION]: JSON.stringify(record) } },
    webhooks: [{ clientConfig: { service: { path: withToken("/validate/pods", token) } } }],
  };
  return planTokens(configuration, { offers: [TAKES], now, settleTime: MINUTE, ...input });
}
const first = planTokens({}, { offers: [TAKES], now: 0, settleTime: MINUTE });

test("a token lasts an hour, gives way to the one announced, and is dropped after the settle time", () => {
  expect(after(first, HOUR - 1)).toEqual({ ...first, dueIn: 1 });
  const second = after(first, HOUR);
  expect(second).toMatchObject({ token: first.record.next, dueIn: MINUTE });
  expect(after(second, HOUR + MINUTE - 1).record.former).toEqual({ [first.token]: HOUR + MINUTE });
  expect(after(second, HOUR + MINUTE).record).toEqual({ ...second.record, former: {} });
});

test("an outage replaces it once", () => {
  const second = after(first, 20, { exposedAt: 10 });
  expect(second.token).not.toBe(first.token);
  expect(after(second, 30, { exposedAt: 10 }).token).toBe(second.token);
});

test("paths get a token once every replica takes one, and lose it once none does", () => {
  const released = { token: NO_TOKEN };
  expect(after(released, 0, { offers: [TAKES, RELEASED] }).token).toBe(NO_TOKEN);
  expect(after(released, 0).record.former).toEqual({ [NO_TOKEN]: MINUTE });
  for (const offers of [[], [TAKES, RELEASED]]) expect(after(first, HOUR, { offers }).token).toBe(first.token);
  expect(after(first, 0, { offers: [RELEASED] })).toMatchObject({ token: NO_TOKEN, record: undefined });
});
