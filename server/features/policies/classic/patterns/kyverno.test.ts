// Generated patterns, judged here and by Kyverno's CLI.
import { describe, expect, test } from "vitest";
import { generate } from "../../../../../test/library/generate.ts";
import { BATCHES, KYVERNO, outputOf, policyOf, scopeOfCreate } from "../testing/oracle.ts";
import { compilePatternCheck } from "./check.ts";

const KEYS = ["a", "b", "c"];
const SCALARS = [
  null,
  true,
  false,
  0,
  1,
  2,
  80,
  -1,
  1.5,
  1024,
  "",
  "0",
  "1",
  "01",
  "1.0",
  "1.5",
  "true",
  "x",
  "xy",
  "x|y",
  "é",
];
const AMOUNTS = ["1Ki", "500m", "1e3", "1m", "60s", "1h", "1h30m", "-5", "+1", " 1", "1Gi", "0.5"];
// None tells 1 from 1.0, as `?` would: the CLI reads every number as a float, which Kyverno in a cluster does not.
const TEXTS = [
  "*",
  "?*",
  "x?",
  "x*",
  "*y",
  "!x",
  "!x*",
  "!*",
  "x | y",
  "x|1",
  "!x & !y",
  "",
  "!",
  ">",
  "> 0",
  ">=1",
  "<1Gi",
  "<=500m",
  ">x",
];
const RANGES = [
  "1-80",
  "1!-80",
  "-5-1",
  "30s-1h",
  "500m-2",
  "1m-1Ki",
  ">0 & <2 | x",
  "!1",
  "!0",
  "!60s",
  "8*",
  "1.5*",
  "t*",
  "!true",
  ">=1h",
  "1-x",
];
const ANCHORS = [
  (key) => key,
  (key) => key,
  (key) => key,
  ...["", "=", "=", "<", "X", "^"].map((sign) => (key) => `${sign}(${key})`),
];

const some = (pick, make) => Array.from({ length: pick([1, 1, 2, 2, 3]) }, make);

function valueOf(pick, depth) {
  const shape = depth === 0 ? "scalar" : pick(["scalar", "scalar", "map", "maps", "maps", "list", "empty"]);
  if (shape === "scalar") return pick(pick([[1, "x"], SCALARS, AMOUNTS]));
  if (shape === "empty") return pick([[], {}]);
  if (shape === "map") return mapOf(pick, depth - 1);
  return some(pick, () => (shape === "maps" ? mapOf : valueOf)(pick, depth - 1));
}

const mapOf = (pick, depth) => Object.fromEntries(some(pick, () => [pick(KEYS), valueOf(pick, depth)]));

function patternOf(pick, depth) {
  const shape = depth === 0 ? "scalar" : pick(["scalar", "scalar", "map", "maps", "maps", "list"]);
  if (shape === "scalar") return pick(pick([[1, "x", "*"], SCALARS, AMOUNTS, TEXTS, RANGES]));
  if (shape === "map") return mapPatternOf(pick, depth - 1);
  return shape === "maps" ? [mapPatternOf(pick, depth - 1)] : some(pick, () => patternOf(pick, depth - 1));
}

function mapPatternOf(pick, depth) {
  const fields = some(pick, () => {
    const key = ANCHORS[pick([...ANCHORS.keys()])](pick(KEYS));
    return [key, key.startsWith("^") ? some(pick, () => mapPatternOf(pick, 0)) : patternOf(pick, depth)];
  });
  return Object.fromEntries(fields);
}

const thing = (fields, index) => ({
  apiVersion: "example.com/v1",
  kind: "Thing",
  ...fields,
  metadata: { name: `thing-${index}`, ...fields.metadata },
});

/** Every check on every object. */
async function compare(checks, fields) {
  const objects = fields.map(thing);
  const match = { resources: { kinds: ["Thing"] } };
  const policies = checks.map((validate, index) => policyOf(`${index}`, [{ name: "r", match, validate }]));
  const stdout = await outputOf(policies, objects, "--policy-report", "--output-format=json");
  const { results } = JSON.parse(stdout.slice(stdout.indexOf('{"')));
  expect(results).toHaveLength(checks.length * objects.length);

  const errors = [];
  const compiled = checks.map((check) => compilePatternCheck(check, [], errors));
  expect(errors).toEqual([]);
  const differences = results.flatMap(({ policy, resources: [{ name }], result, message }) => {
    const object = objects[name.split("-")[1]];
    const ours = compiled[policy](object, scopeOfCreate(object));
    const paths = [...message.matchAll(/(?:rule r|\]) failed at path (\S+)/g)].map(([, path]) => path);
    const isSame = ours.result === result && (result !== "fail" || paths.every((path) => ours.paths.includes(path)));
    return isSame ? [] : JSON.stringify({ check: checks[policy], object, ours, result, message });
  });
  expect(differences.slice(0, 12), `${differences.length} differences`).toEqual([]);
  return new Set(results.map(({ result }) => result));
}

describe.skipIf(!KYVERNO)("as Kyverno judges them", { timeout: 120_000 }, () => {
  test("each scalar pattern, on each scalar", async () => {
    const patterns = [...SCALARS, ...AMOUNTS, ...TEXTS, ...RANGES].map((a) => ({ pattern: { spec: { a } } }));
    const values = [...SCALARS, ...AMOUNTS, undefined, [], [1, 2], {}].map((a) => ({ spec: { a } }));
    await compare([...patterns, { anyPattern: [{ spec: { a: 1 } }] }], values);
  });

  test.each(BATCHES)("anchors in maps and lists, seed %i", async (seed) => {
    const checks = generate(50, seed, (pick) => {
      const one = () => ({ spec: mapPatternOf(pick, pick([0, 1, 1, 2])) });
      return pick([true, true, false]) ? { pattern: one() } : { anyPattern: some(pick, one) };
    });
    const values = generate(30, 1000 + seed, (pick) => ({ spec: { a: valueOf(pick, 1), ...mapOf(pick, 2) } }));
    expect([...(await compare(checks, values))]).toEqual(expect.arrayContaining(["pass", "fail", "skip"]));
  });

  test("a skip below each anchor, beside each other", async () => {
    const inner = [{ "(a)": 1 }, { "<(a)": 1 }, { "(a)": { "<(a)": 1 } }].flatMap((one) => [
      one,
      [one],
      [{ "(b)": 1, ...one }],
    ]);
    const beside = [{}, { "X(c)": null }, { "=(b)": [{ "(a)": 1 }] }, { "(z)": "*" }, { "^(b)": [{ a: 2 }] }];
    const checks = inner.flatMap((one) =>
      beside.map((more) => ({ pattern: { spec: { "=(a)": one, ...more, z: 1 } } })),
    );
    const values = [{ a: 2 }, { a: { a: 2 } }, [{ a: 2, b: 1 }, {}], [{ a: { a: 2 } }, { a: 1 }]].flatMap((a) => [
      { spec: { a, z: 2 } },
      { spec: { a, b: [{ a: 2 }], c: 1, z: 1 } },
    ]);
    expect(await compare(checks, values)).toEqual(new Set(["pass", "fail", "skip", "error"]));
  });

  test("wildcards in the keys of labels and annotations, and only there", async () => {
    const keys = ["a*", "(a*)", "=(a?)", "X(a*)", "<(a*)", "ab"];
    const patterns = keys.flatMap((key) => ["x", "*", true, 1, null].map((value) => ({ [key]: value, z: "?*" })));
    const inEach = (map) => [{ metadata: { labels: map } }, { metadata: { annotations: map } }, { other: map }];
    const maps = [{ ab: "x" }, { ab: "x", z: "z" }, { ab: "true", z: "z" }, { ac: "1", z: "z" }, { z: "z" }];
    await compare(
      patterns.flatMap((map) => inEach(map).map((pattern) => ({ pattern: { spec: pattern } }))),
      maps.map((map) => ({ spec: { metadata: { labels: map, annotations: map }, other: map } })),
    );
  });
});
