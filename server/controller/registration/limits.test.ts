import { expect, test } from "vitest";
import { installationOf } from "../../config/installation.ts";
import { SPARES_CONTROL_PLANE } from "../../entries/wildcard.ts";
import { entryFor } from "../testing/scripted-replica.ts";
import { whyUnsafe } from "./limits.ts";

const safe = entryFor("figs");
const NAME = "kubernetes.io/metadata.name";
const matching = (changes) =>
  entryFor("figs", { rules: [...safe.webhook.rules, { ...safe.webhook.rules[0], ...changes }] });
const selecting = (...matchExpressions) => entryFor("figs", { namespaceSelector: { matchExpressions } });
const LEASES = { apiGroups: ["", "coordination.k8s.io"] };

test.each([
  ["every group", matching({ apiGroups: ["*"] }), "wildcard"],
  ["every version", matching({ apiVersions: ["*"] }), "wildcard"],
  ["every subresource", matching({ resources: ["pods/*"] }), "wildcard"],
  ["every operation", matching({ operations: ["*"] }), "wildcard"],
  ["Leases", matching({ ...LEASES, resources: ["pods", "leases"] }), "Leases"],
  ["no selector", entryFor("figs", { namespaceSelector: undefined }), "kube-system"],
  ["its own namespace", selecting({ key: NAME, operator: "NotIn", values: ["kube-system"] }), "gatehouse-system"],
  ["kube-system by name", selecting({ key: NAME, operator: "In", values: ["kube-system"] }), "kube-system"],
  ["an exemption by another label", selecting({ key: "env", operator: "Exists" }), "kube-system"],
  ["the audit's path", { ...safe, path: "/audit" }, "path"],
  ["a path that climbs", { ...safe, path: "/validate/../audit" }, "path"],
  ["a URL", { ...safe, path: "https://elsewhere.test/validate/figs" }, "path"],
])("refuses %s", (_, entry, reason) => {
  expect(whyUnsafe(entry, installationOf())).toContain(reason);
});

test.each([
  ["a plain entry", safe],
  ["a shared path with a group and a subresource", { ...safe, path: "/shared/0a1b/mutate/figs.example.test/status" }],
  [
    "a wildcard that spares the control plane",
    { ...entryFor("*", { matchConditions: [SPARES_CONTROL_PLANE] }), path: safe.path },
  ],
  ["another group's leases", matching({ resources: ["leases"] })],
  ["a list of tenants' namespaces", selecting({ key: NAME, operator: "In", values: ["shop"] })],
])("accepts %s", (_, entry) => {
  expect(whyUnsafe(entry, installationOf())).toBeUndefined();
});

test("the namespace to exempt is the installation's", () => {
  expect(whyUnsafe(safe, installationOf({ namespace: "platform" }))).toContain("platform");
});
