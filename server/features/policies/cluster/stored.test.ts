import { expect, test } from "vitest";
import { validating } from "../../../../test/policies/cluster.ts";
import { toStored, versionOf } from "./stored.ts";

const annotated = (annotations) =>
  toStored({ ...validating("one", "true"), metadata: { name: "one", generation: 1, annotations } });

test("an edit of an annotation that has a meaning makes a new version, and no other annotation is kept", () => {
  const plain = annotated({ "policies.kyverno.io/description": "Long" });
  expect(plain).toEqual(annotated(undefined));
  for (const key of ["policies.kyverno.io/severity", "pod-policies.kyverno.io/autogen-controllers"]) {
    expect(versionOf(annotated({ [key]: "none" }))).not.toBe(versionOf(plain));
  }
  expect(JSON.stringify(annotated({ "policies.kyverno.io/category": "x".repeat(200_000) })).length).toBeLessThan(1000);
});
