// The API server is the oracle. For a long run: CEL_EXPRESSIONS=20000 CEL_SEED=2 npx vitest run server/cel/kubernetes
import { afterAll, beforeAll, expect, test } from "vitest";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { DEPARTURES } from "./testing/departures.ts";
import { generateExpressions } from "./testing/expressions.ts";
import { compareWithApiServer } from "./testing/oracle.ts";

const COUNT = Number(process.env.CEL_EXPRESSIONS ?? 600);
const SEED = Number(process.env.CEL_SEED ?? 1);

let plane;
beforeAll(async () => void (plane = await startControlPlane()));
afterAll(() => plane?.stop());

test(
  `${COUNT} generated expressions give the API server's value, or both an error`,
  { timeout: 60_000 + 40 * COUNT },
  async () => {
    const { differences, values } = await compareWithApiServer(plane, generateExpressions(COUNT, SEED));
    expect(differences.toSorted((a, b) => a.length - b.length)).toEqual([]);
    // Two errors agree, whatever their causes, so most expressions must have a value.
    expect(values).toBeGreaterThan(COUNT / 2);
  },
);

test("the API server departs from CEL's conformance suite where we do", async () => {
  expect((await compareWithApiServer(plane, DEPARTURES)).differences).toEqual([]);
});

test("optionals are the API server's in a branch of ?:, and within each other", async () => {
  const expressions = [
    "false ? true : has(object.?spec.containers)",
    "true ? has(object.?metadata.absent) : false",
    "true ? has(optional.of({'a': 1}).a) : false",
    "true ? !has(object.?metadata.absent) : false",
    "optional.ofNonZeroValue(dyn(optional.ofNonZeroValue(0)))",
    "optional.of(optional.of(1))",
  ];
  expect((await compareWithApiServer(plane, expressions)).differences).toEqual([]);
});
