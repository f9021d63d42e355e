import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { meets } from "../engine/match-conditions.ts";
import { resource } from "../kube/object.ts";
import { activateCompiled } from "../ruleset/revision.ts";
import { canBeParsed } from "./budget.ts";
import { layOutTenants } from "./tenants.ts";

const config = parseConfig();

function rulesOf(tenant: string, kinds: string[]) {
  const match = kinds.map((kind) => ({ resource: resource("example.test/v1", kind) }));
  return activateCompiled({ name: `rule:${tenant}`, match, validate: () => [] }, config, { tenant });
}

test("where the condition cannot hold every namespace's matches, only the widest lose theirs", () => {
  const kinds = Array.from({ length: 100 }, (_, index) => `Kind${index}`);
  const wide = Array.from({ length: 30 }, (_, index) => rulesOf(`wide-${index}`, kinds.slice(index)));
  const [path, ...others] = layOutTenants([...wide.flat(), ...rulesOf("modest", ["Fig"])], config);
  const { matchConditions } = path.entry.webhook;
  const isCalled = (namespace: string, plural: string, operation = "CREATE") =>
    meets(
      matchConditions,
      { uid: "", operation, namespace, object: {}, resource: { group: "example.test", resource: plural } },
      false,
    );

  expect([others, canBeParsed(matchConditions[0].expression)]).toEqual([[], true]);
  expect([isCalled("modest", "figs"), isCalled("wide-0", "kind5s"), isCalled("wide-0", "figs")]).toEqual([
    true,
    true,
    true,
  ]);
  expect([isCalled("modest", "kind5s"), isCalled("modest", "figs", "DELETE")]).toEqual([false, false]);
});
