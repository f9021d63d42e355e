// CEL's own conformance suite, without the cases that need a protobuf message.
import { tests } from "@bufbuild/cel-spec/testdata/conformance.js";
import { describe, expect, test } from "vitest";
import { CelError, extensions, kubernetes } from "./cel.ts";
import { DEPARTURES } from "./testing/departures.ts";
import { literalOf } from "./testing/literals.ts";
import { mapOf } from "./values/maps.ts";
import { double, int, Uint } from "./values/numbers.ts";
import { TypeValue } from "./values/value.ts";

/** `cel.block` is the optimizer's inner form, and no environment lets an expression write it. */
const NOT_A_LANGUAGE = ["block_ext"];
const PROTOBUF =
  /TestAllTypes|TestRequired|GlobalEnum|NestedTest|objectValue|messageType|cel\.expr|google\.protobuf\.(?!Timestamp\b|Duration\b)|protobuf\.\w+\{|"wrapper"|"container"/;

const READERS = {
  nullValue: () => null,
  boolValue: (value) => value,
  stringValue: (value) => value,
  int64Value: (value) => int(BigInt(value)),
  uint64Value: (value) => new Uint(BigInt(value)),
  doubleValue: (value) => double(Number(value)),
  bytesValue: (value) => Buffer.from(value, "base64"),
  typeValue: (name) => new TypeValue(name),
  listValue: ({ values = [] }) => values.map(read),
  mapValue: ({ entries = [] }) => mapOf(entries.map(({ key, value }) => [read(key), read(value)])),
};
const read = (value) => Object.entries(value).map(([kind, inner]) => READERS[kind](inner))[0];

const environment = kubernetes.extend({ libraries: extensions, allowsMixedLiterals: true });

function outcomeOf({ expr, typeEnv = [], bindings = {}, disableCheck }) {
  const variables = Object.fromEntries(
    [...typeEnv.map(({ name }) => name), ...Object.keys(bindings)].map((name) => [name, "dyn"]),
  );
  const values = Object.fromEntries(Object.entries(bindings).map(([name, { value }]) => [name, read(value)]));
  try {
    return literalOf(environment.extend({ variables }).compile(expr, { isChecked: !disableCheck }).evaluate(values));
  } catch (error) {
    if (error instanceof CelError) return "an error";
    throw error;
  }
}

const expectedOf = ({ evalError, typedResult, value = typedResult?.result ?? { boolValue: true } }) =>
  evalError ? "an error" : literalOf(read(value));

const cases = tests.suites
  .filter(({ name }) => !NOT_A_LANGUAGE.includes(name))
  .flatMap((file) =>
    (file.suites ?? []).flatMap((section) =>
      (section.tests ?? []).map(({ original }) => ({
        ...original,
        file: file.name,
        name: `${file.name}/${section.name}/${original.name}`,
      })),
    ),
  )
  .filter((one) => !one.checkOnly && !PROTOBUF.test(JSON.stringify(one)));

describe("CEL's conformance suite", () => {
  test("has its cases", () => expect(cases.length).toBeGreaterThan(1400));

  test.for([...new Set(cases.map(({ file }) => file))])("%s", (file) => {
    const wrong = cases
      .filter((one) => one.file === file && (outcomeOf(one) === expectedOf(one)) === DEPARTURES.includes(one.expr))
      .map((one) => `${one.name}: ${one.expr} gives ${outcomeOf(one)}, and the suite has ${expectedOf(one)}`);
    expect(wrong).toEqual([]);
  });
});
