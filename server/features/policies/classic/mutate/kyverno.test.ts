// Generated patches, applied here and by Kyverno's CLI.
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { generate } from "../../../../../test/library/generate.ts";
import { CelError } from "../../../../cel/cel.ts";
import { BATCHES, KYVERNO, outputOf, policyOf, scopeOfCreate } from "../testing/oracle.ts";
import { compilePatch } from "./patch.ts";

const PER_BATCH = 100;

/** A field is a choice of values, or `[key, names, fields]` for a list of maps, or a map of fields. */
const CONTAINER = {
  image: { of: ["nginx", "redis:7"], like: ["*", "nginx*", "!nginx"] },
  args: { of: [["a"], ["b", "a"], []] },
  env: ["name", ["A", "B", "C"], { value: { of: ["1", "x", "true"] } }],
  ports: [
    "containerPort",
    [80, 443],
    { protocol: { of: ["TCP", "UDP"], always: true }, name: { of: ["http", "web"] } },
  ],
  securityContext: { privileged: { of: [true, false] }, runAsUser: { of: [0, 1000], like: [">0"] } },
};
const SPEC = {
  containers: ["name", ["app", "log", "proxy"], CONTAINER],
  volumes: ["name", ["data", "tmp"], { emptyDir: { medium: { of: ["Memory"] } } }],
  tolerations: ["key", ["spot", "gpu"], { effect: { of: ["NoSchedule"] } }],
  priority: { of: [1, 2, 2, "3", true, "x", null, ["x"]], like: [">1"] },
};
const METADATA = {
  labels: { team: { of: ["a", "b"], like: ["?*"] }, tier: { of: ["web"] } },
  finalizers: { of: [["x"], ["y", "x"], ["z"]] },
};

const subset = (pick, items, odds) => items.filter(() => pick(odds));

function objectOf(pick, field) {
  if (field.of) return pick(field.of);
  if (Array.isArray(field)) {
    const [key, names, fields] = field;
    const repeated = pick([0, 0, 0, 0, 0, 0, 0, 1]) && key === "name" ? [pick(names)] : [];
    return [...subset(pick, names, [1, 1, 0]), ...repeated].map((name) => ({ [key]: name, ...objectOf(pick, fields) }));
  }
  const present = Object.entries(field).filter(([, inner]) => inner.always || pick([1, 1, 0]));
  return Object.fromEntries(present.map(([key, inner]) => [key, objectOf(pick, inner)]));
}

function overlayOf(pick, field, signs) {
  if (field.of) return pick(field.of);
  if (Array.isArray(field)) {
    const [key, names, fields] = field;
    const picking = () => {
      const item = overlayOf(pick, fields, signs);
      const needsCondition = !JSON.stringify(item).includes("(") || pick([1, 0]);
      return { ...(needsCondition && { [`(${key})`]: pick(["*", ...names]) }), ...item };
    };
    const named = subset(pick, names.toReversed(), [1, 0]).map((name) => ({
      [key]: name,
      ...overlayOf(pick, fields, [undefined]),
    }));
    // Kyverno mangles a list with two items that have anchors, or with one that picks ports, or else it crashes.
    if (signs.length > 1 && key !== "containerPort" && pick([0, 1])) return [picking(), ...pick([[], [], named])];
    return named;
  }
  const entries = subset(pick, Object.entries(field), [1, 0]).map(([key, inner]) => {
    const sign = pick(signs);
    if (sign === "+") return [`+(${key})`, objectOf(pick, inner)];
    if (sign !== undefined)
      return [`${sign}(${key})`, inner.like ? pick(inner.like) : overlayOf(pick, inner, [undefined])];
    return [
      key,
      field !== METADATA.labels && inner !== METADATA.labels && pick([0, 0, 0, 0, 0, 0, 0, 0, 0, 1])
        ? null
        : overlayOf(pick, inner, signs),
    ];
  });
  const directive = pick([...Array(25).fill(undefined), "delete", "replace", "merge"]);
  return Object.fromEntries([...entries, ...(directive && field !== METADATA ? [["$patch", directive]] : [])]);
}

const PLACES = {
  "v1 Pod": (part) => part,
  "example.com/v1 Thing": (part) => part,
  "apps/v1 Deployment": (template) => ({ spec: { template } }),
  "batch/v1 CronJob": (template) => ({ spec: { jobTemplate: { spec: { template } } } }),
};

function merging(pick) {
  const type = pick(["v1 Pod", "v1 Pod", ...Object.keys(PLACES)]);
  const signs = pick([
    [undefined],
    [undefined, undefined, "+"],
    [undefined, undefined, undefined, undefined, "", "+", "<"],
  ]);
  const overlay = { metadata: overlayOf(pick, METADATA, signs), spec: overlayOf(pick, SPEC, signs) };
  const fields = PLACES[type]({ metadata: objectOf(pick, METADATA), spec: objectOf(pick, SPEC) });
  return { type, fields, mutate: { patchStrategicMerge: PLACES[type](overlay) } };
}

const STEPS = ["list", "list", "map", "map", "new", "0", "1", "3", "-1", "-4", "-", "text", "nothing"];
const VALUES = [1, "1", null, { a: [1] }, [], "{{ request.object.kind }}"];

function patching(pick) {
  const operations = Array.from({ length: pick([1, 1, 2]) }, () => {
    const steps = Array.from({ length: pick([0, 1, 1, 2]) }, () => pick(STEPS));
    const path = ["/spec", pick(["list", "map", "new", "nothing"]), ...steps, ...pick([[], [], [], ["a~1b"]])].join(
      "/",
    );
    return { op: pick(["add", "add", "remove", "replace"]), path, value: pick(VALUES) };
  });
  const map = { list: [1, 2], text: "x", nothing: null, "a/b": 1 };
  const fields = { spec: { list: [map, [1]], map, nothing: null } };
  return {
    type: "example.com/v1 Thing",
    fields,
    mutate: { patchesJson6902: pick([0, 0, 1]) ? JSON.stringify(operations) : stringify(operations) },
  };
}

function ourResult(mutate, object) {
  const errors = [];
  const patch = compilePatch(mutate, [], errors);
  expect(errors).toEqual([]);
  try {
    const patched = patch(object, scopeOfCreate(object));
    return patched === object ? "skip" : patched;
  } catch (error) {
    if (error instanceof CelError) return "error";
    throw error;
  }
}

async function compare(cases) {
  const objects = cases.map(({ type, fields }, index) => {
    const [apiVersion, kind] = type.split(" ");
    return { apiVersion, kind, ...fields, metadata: { ...fields.metadata, name: `case-${index}`, namespace: "shop" } };
  });
  const rules = cases.map(({ mutate }, index) => {
    return {
      name: `${index}`,
      match: { resources: { kinds: [objects[index].kind], names: [`case-${index}`] } },
      mutate,
    };
  });
  const stdout = await outputOf([policyOf("all", rules)], objects, "--stdin");
  const printed = stdout.split("Mutation has been applied successfully.").slice(0, -1);
  expect(printed).toHaveLength(cases.length);

  const results = objects.map((object, index) => {
    const patched = parse(printed[index].split("\n---\n")[0]);
    const isSkipped = stdout.includes(`skipped mutate policy all -> resource shop/${object.kind}/case-${index}\n`);
    const { mutate } = cases[index];
    return {
      mutate,
      object,
      ours: ourResult(mutate, object),
      theirs: isSkipped ? "skip" : patched.kind ? patched : "error",
    };
  });
  const differences = results.filter(({ ours, theirs }) => !isDeepStrictEqual(ours, theirs));
  expect(
    differences.slice(0, 3).map((one) => JSON.stringify(one)),
    `${differences.length} differences`,
  ).toEqual([]);
  expect(results.filter(({ theirs }) => typeof theirs === "object").length).toBeGreaterThan(cases.length / 4);
}

describe.skipIf(!KYVERNO)("as Kyverno applies them", { timeout: 120_000 }, () => {
  test.each(BATCHES)("patchStrategicMerge, seed %i", (seed) => compare(generate(PER_BATCH, seed, merging)));
  test.each(BATCHES)("patchesJson6902, seed %i", (seed) => compare(generate(PER_BATCH, seed, patching)));
});
