import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { MIB } from "../../support/bytes.ts";
import { parseBody, readBody, valuesIn } from "./body.ts";

test.for([
  ["of 2 MiB is kept for the workers", { text: "é".repeat(MIB) }, true],
  ["with a long text is freed", { text: "é".repeat(5 * MIB) }, false],
  ["with many values is freed", { items: Array(MIB).fill("8 letters") }, false],
])("once it is parsed, a body %s", async ([, value, isKept]) => {
  const sent = Buffer.from(JSON.stringify(value));
  const chunks = Array.from({ length: Math.ceil(sent.length / MIB) }, (_, n) => sent.subarray(n * MIB, (n + 1) * MIB));
  const body = await readBody(Object.assign(Readable.from(chunks), { headers: { "content-length": sent.length } }));
  expect(sent.equals(Buffer.from(JSON.stringify(parseBody(body, valuesIn(body)))))).toBe(true);
  expect(body.length).toBe(isKept ? sent.length : 0);
});
