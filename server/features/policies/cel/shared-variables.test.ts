import { expect, test } from "vitest";
import { probeRequest } from "../../../entries/evidence.ts";
import { kinds } from "../../../kube/kinds.ts";
import { compilePolicy } from "../compile.ts";
import { servedAmong } from "../offline/served.ts";
import { worldAmong } from "../offline/world.ts";
import { DEPLOYMENT, on, POD, validating } from "../testing/objects.ts";

const served = servedAmong([]);
const requestFor = (object) => probeRequest({ resource: kinds[object.kind], operation: "CREATE", object });

/** Judges by a policy that has one variable, `it`. */
async function judge(request, expression, check, { spec = {}, costBudget = 1000 } = {}) {
  const policy = validating("a", check, { variables: [{ name: "it", expression }], ...spec });
  let cost;
  const world = { ...worldAmong([], served), costBudget, spent: (spent) => (cost = spent) };
  return { ...(await compilePolicy(policy, { served }).rules[0].judge(request, world)), cost };
}

const NAMES = "object.spec.containers.map(one, one.name)";

test("policies that lay a variable out differently read the object once", async () => {
  let reads = 0;
  const spec = Object.defineProperty({}, "containers", { get: () => (reads++, POD.spec.containers) });
  const request = { ...requestFor(POD), object: { ...POD, spec } };
  for (const expression of [NAMES, "(object.spec.containers)\n  .map(one,one.name)"]) {
    expect(await judge(request, expression, "variables.it == ['app', 'log']")).toMatchObject({ result: "pass" });
  }
  expect(reads).toBe(1);
});

test("a shared variable costs as much, and fails a small budget in the same words", async () => {
  for (const costBudget of [1000, 4]) {
    const alone = await judge(requestFor(POD), NAMES, "variables.it.size() == 2", { costBudget });
    expect(alone.result).toBe(costBudget === 4 ? "error" : "pass");
    const request = requestFor(POD);
    await judge(request, NAMES, "variables.it.size() == 2");
    expect(await judge(request, NAMES, "variables.it.size() == 2", { costBudget })).toEqual(alone);
  }
});

test("literals that only look alike are told apart", async () => {
  const request = requestFor(POD);
  for (const literal of ["1", "1u", "1.0", "'1'", "b'1'", "9007199254740993", "'9007199254740993n'"]) {
    const check = `type(variables.it) == type(${literal})`;
    expect(await judge(request, `object.?x.orValue(${literal})`, check), literal).toMatchObject({ result: "pass" });
  }
});

test("a policy that sees a workload does not get the value for its Pod", async () => {
  const request = requestFor(DEPLOYMENT);
  const spec = on(["deployments"], { apiGroups: ["apps"] });
  expect(await judge(request, "has(object.spec.containers)", "variables.it")).toMatchObject({ result: "pass" });
  expect(await judge(request, "has(object.spec.containers)", "variables.it", { spec })).toMatchObject({
    result: "fail",
  });
});

test("a variable that reads the policy's other variables is its own", async () => {
  const request = requestFor(POD);
  for (const own of ["'a'", "'b'"]) {
    const variables = [
      { name: "own", expression: own },
      { name: "it", expression: "object.kind + variables.own" },
    ];
    const judgement = await judge(request, "", `variables.it == 'Pod' + ${own}`, { spec: { variables } });
    expect(judgement).toMatchObject({ result: "pass" });
  }
});
