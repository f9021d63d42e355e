import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalQuantity } from "../../kube/quantity.ts";
import { generatedObjects } from "../testing/generated-objects.ts";
import { asStored, beforeMutation, beforeValidation, beforeValidationUnchanged } from "./stages.ts";

test.each(["lots", "1 Gi", "1e999999999", "", true, { a: 1 }])("%j is no quantity, and is left as it is", (value) => {
  expect(canonicalQuantity(value)).toBe(value);
});

function* placesIn(value) {
  if (typeof value !== "object") return;
  for (const key of Object.keys(value)) yield* [[value, key], ...placesIn(value[key])];
}

test("a field of the wrong type never stops the defaults, and the manifest is never changed", () => {
  const objects = generatedObjects(1).filter(({ spec }) => spec);
  const junk = fc.constantFrom("text", 7, true, [], [null], [["a"]], { a: "b" });
  const property = fc.property(fc.constantFrom(...objects), fc.nat(), junk, (valid, choice, value) => {
    const object = structuredClone(valid);
    const places = [[object, "spec"], ...placesIn(object.spec)];
    const [parent, key] = places[choice % places.length];
    parent[key] = value;
    const written = structuredClone(object);
    expect(beforeValidation(beforeMutation(object), 0).metadata.name).toBeDefined();
    expect(object).toEqual(written);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("an object that no mutator changed needs its defaults only once, and is left as it was", () => {
  // A Job's labels hold the uid too.
  const comparable = (object) =>
    JSON.parse(
      JSON.stringify(object)
        .replaceAll(object.metadata.uid, "")
        .replaceAll(/\d{4}-[-\d]+T[:\d]+Z/g, ""),
    );
  const unnamed = { apiVersion: "v1", kind: "Namespace", metadata: { generateName: "team-" } };
  for (const written of [unnamed, ...[1, 2, 3].flatMap(generatedObjects)]) {
    for (const stored of [undefined, asStored(written, 0)]) {
      const object = beforeMutation(written, stored);
      const before = structuredClone(object);
      const once = beforeValidationUnchanged(object, 0, stored);
      expect(object).toEqual(before);
      expect(comparable(once)).toEqual(comparable(beforeValidation(object, 0, stored)));
    }
  }
});

test("a generated name fits in a label, and differs between objects", () => {
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { generateName: "a".repeat(70) } };
  const names = [0, 1, 99_999].map((serial) => beforeValidation(object, serial).metadata.name);
  expect(new Set(names).size).toBe(3);
  for (const name of names) expect(name).toMatch(/^a{58}[b-z2-9]{5}$/);
});
