import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { containers, definePodRule, kinds, testRule } from "../index.ts";
import { admit } from "../offline/admit.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { stateOf, StateUnavailable } from "./state.ts";

const podSpec = (...images) => ({ containers: images.map((image, index) => ({ name: `c${index}`, image })) });
const deployment = (spec, replicas = 1) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  spec: { replicas, template: { spec } },
});
const probe = { object: { spec: podSpec("bad") } };

const fields = {
  name: "good-images",
  validate: (pod) =>
    containers(pod)
      .filter(({ container }) => container.image === "bad")
      .map(({ field }) => ({ code: "image", field: `${field}.image`, message: "Bad.", remedy: "Swap it." })),
  probe,
};
const goodImages = definePodRule(fields);
const swap = (from, to) =>
  definePodRule({
    name: "swap",
    mutate(pod) {
      for (const { container } of containers(pod)) if (container.image === from) container.image = to;
    },
    probe: { object: { spec: podSpec(from) } },
  });

function create(rules, object, state = stateOf([])) {
  const ruleSet = buildRuleSet([], parseConfig(), { rules });
  return admit(ruleSet, { operation: "CREATE", object, user: {} }, state);
}

test("a template is judged as the mutators would leave its Pod, and is not changed", async () => {
  const object = deployment(podSpec("bad"));
  expect(await create([goodImages, swap("bad", "good")], object)).toMatchObject({ violations: [], patch: [], object });
  const { violations } = await create([goodImages, swap("good", "bad")], deployment(podSpec("good")));
  expect(violations).toMatchObject([{ field: "spec.template.spec.containers[0].image" }]);
});

test("a template that a mutator might have mended is left to a replica that can read what the mutator needs", async () => {
  const mutate = (_, { state }) => void state.list(kinds.Service);
  const rules = [goodImages, definePodRule({ name: "reads", lookups: [kinds.Service], mutate, probe })];
  const list = (kind) => {
    if (kind.kind === "Service") throw new StateUnavailable("stale");
    return [];
  };
  const { violations, failures } = await create(rules, deployment(podSpec("bad")), { ...stateOf([]), list });
  expect(violations).toEqual([]);
  expect(failures).toContainEqual(expect.objectContaining({ rule: "good-images", mode: "enforce", handOff: true }));
});

test("a workload that the ratchet excuses is warned that its new Pods will be refused", async () => {
  const update = { oldObject: deployment(podSpec("bad")), object: deployment(podSpec("bad"), 2) };
  const { allowed, warnings } = await testRule(goodImages, update);
  expect(allowed).toBe(true);
  expect(warnings).toEqual([expect.stringMatching(/new Pods will be refused.*\[good-images\/image\]/)]);
});

test.each([
  [["Deployment"], 0],
  [["Deployment", "ReplicaSet"], 1],
])("a rule on %j gives that warning %i times", async (covered, count) => {
  const update = { oldObject: deployment(podSpec("bad")), object: deployment(podSpec("bad"), 2) };
  expect((await testRule(definePodRule({ ...fields, kinds: covered }), update)).warnings).toHaveLength(count);
});

test("kinds narrows it, and a ReplicationController may have no template", async () => {
  const narrow = definePodRule({ ...fields, kinds: ["Job"] });
  expect(await create([narrow], deployment(podSpec("bad")))).toMatchObject({ violations: [] });
  const object = { apiVersion: "v1", kind: "ReplicationController", spec: {} };
  expect(await create([goodImages], object)).toMatchObject({ violations: [], failures: [] });
  expect(() => definePodRule({ ...fields, kinds: ["Service"] })).toThrow("needs kinds among Pod, Deployment");
});

test.each([
  ["is true of its probe", "true", podSpec("good"), "its skipIf is true of an object that it flags"],
  [
    "misses a list",
    'object.spec.containers.all(c, c.image != "bad")',
    { ...podSpec("good"), initContainers: [{ image: "bad" }] },
    "its skipIf is true",
  ],
  [
    "does not guard a field",
    'object.spec.containers.all(c, c.image != "bad" && c.tty)',
    podSpec("good"),
    "no such key: tty",
  ],
  ["reads what a template lacks", 'object.metadata.namespace == "dev"', podSpec("good"), "no such key: namespace"],
])("testRule fails when a skipIf %s", async (_, skipIf, spec, message) => {
  await expect(testRule(definePodRule({ ...fields, skipIf }), { object: deployment(spec) })).rejects.toThrow(message);
});
