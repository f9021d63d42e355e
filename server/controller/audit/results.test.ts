import { expect, test } from "vitest";
import { contentOf, MOST_BYTES } from "./report-content.ts";
import { LEAST_IN_NAMESPACE, MOST_IN_ALL, MOST_IN_NAMESPACE, MOST_PASSES_IN_NAMESPACE, Results } from "./results.ts";

const failing = (count) => Array(count).fill({ rule: "r", mode: "enforce", outcome: "fail", message: "" });
const objectIn = (namespace) => ({ kind: "Secret", metadata: { namespace, name: "a" }, data: { key: "private" } });
const keptIn = ({ offenders }) => offenders.flatMap(({ results }) => results).length;

test("one namespace keeps a bounded number of results, and all are counted", () => {
  const results = new Results();
  for (let count = 0; count < 1000; count++) results.add(objectIn("busy"), failing(3));
  expect(keptIn(results)).toBe(MOST_IN_NAMESPACE);
  expect(results.offenders.at(-1)).toMatchObject({ violations: 3, results: { length: 2 } });
  expect(results.namespaces.get("busy").summary.fail).toBe(3000);
  expect([...results.totals.values()]).toMatchObject([{ count: 3000 }]);
  expect(JSON.stringify(results.offenders)).not.toContain("private");
});

test("past the bound for the cluster, each namespace still keeps a few", () => {
  const results = new Results();
  for (let count = 0; count < 100; count++) results.add(objectIn(`team-${count}`), failing(MOST_IN_NAMESPACE));
  expect(keptIn(results)).toBe(MOST_IN_ALL + (100 - MOST_IN_ALL / MOST_IN_NAMESPACE) * LEAST_IN_NAMESPACE);
  expect(keptIn(results.namespaces.get("team-99"))).toBe(LEAST_IN_NAMESPACE);
});

test("passes are bounded apart, so they crowd out no violation", () => {
  const results = new Results();
  for (let count = 0; count < 3000; count++) results.addPasses(objectIn("busy"), ["r"]);
  results.add(objectIn("busy"), failing(1));
  const content = contentOf(results.namespaces.get("busy"), results.headings, undefined);
  expect(content.summary).toMatchObject({ pass: 3000, fail: 1 });
  expect(content.results).toMatchObject({ length: MOST_PASSES_IN_NAMESPACE + 1, 0: { result: "fail" } });
  expect(JSON.stringify(content)).not.toContain("private");
});

test("a report fits in etcd, whatever the alphabet of its messages", () => {
  const results = new Results();
  const long = { rule: "r", outcome: "fail", message: "語".repeat(1000), properties: { why: "x".repeat(980) } };
  results.add(objectIn("busy"), Array(MOST_IN_NAMESPACE).fill(long));
  const bytes = Buffer.byteLength(
    JSON.stringify(contentOf(results.namespaces.get("busy"), results.headings, undefined)),
  );
  expect(bytes / MOST_BYTES).toBeCloseTo(1, 1);
});
