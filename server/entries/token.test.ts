import { expect, test } from "vitest";
import { hideTokens, newToken, NO_TOKEN, splitToken, withToken } from "./token.ts";

const token = newToken();

test.each([
  ["/validate/pods", "/validate/pods"],
  ["/mutate/fail-open/domains.gatehouse.dev", "/mutate/domains.gatehouse.dev"],
  ["/validate/rules/never-fail/pods/exec", "/validate/pods/exec"],
  ["/validate/fail-open/rules/built-in/pods", "/validate/pods"],
  ["/shared/0a1b2c3d/validate/wildcard", "/validate/wildcard"],
  ["/shared/plain-0a1b2c3d-fail/mutate/pods", "/mutate/pods"],
])("%s is registered as a shared path of %s, and found again", (path, target) => {
  const registered = withToken(path, token);
  expect(registered.replace(/^\/shared\/[a-z\d][-a-z\d.]*[a-z\d]/, "")).toBe(target);
  expect(splitToken(registered)).toEqual({ path, token });
  expect(splitToken(path)).toEqual({ path, token: NO_TOKEN });
  expect(hideTokens(`Post "https://host${registered}": EOF`)).not.toContain(token);
});
