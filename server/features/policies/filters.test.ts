import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../../test/config.ts";
import { validating } from "../../../test/policies/cluster.ts";
import { gatehouse } from "../../../test/run.ts";
import { folderOf } from "../../../test/scratch.ts";
import { compilePolicy } from "./compile.ts";
import { withFilters } from "./filters.ts";
import { servedAmong } from "./offline/served.ts";
import { classic, deny, on } from "./testing/classic.ts";

const served = servedAmong([]);
const everything = { resourceRules: [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"] }] };
const REFUSING = [
  classic("classic", { match: on("*/*"), ...deny(undefined, { allowExistingViolations: false }) }),
  validating("cel", "false", { matchConstraints: everything }),
];

function requestOf({ kind = "Pod", namespace = "shop", name = "web", subResource, labels, oldLabels, ...userInfo }) {
  const { group, plural, namespaced } = served.find((one) => one.kind === kind);
  const objectWith = (given) => ({ apiVersion: "v1", kind, metadata: { name, labels: given } });
  return {
    operation: oldLabels ? "UPDATE" : "CREATE",
    kind: { group, version: "v1", kind },
    resource: { group, version: "v1", resource: plural },
    subResource,
    name,
    namespace: namespaced ? namespace : undefined,
    userInfo: { username: "ann", groups: [], ...userInfo },
    object: objectWith(labels),
    oldObject: oldLabels && objectWith(oldLabels),
  };
}

const only = (filter) => ({ resourceFilters: [filter] });
const NODES = { excludeGroups: ["system:nodes*"], excludeUsernames: ["!system:node:edge-?"] };
const UNMARKED = { objectSelector: { matchExpressions: [{ key: "skip", operator: "DoesNotExist" }] } };
const NOT_BOB = { matchConditions: [{ name: "not-bob", expression: 'request.userInfo.username != "bob"' }] };

test.each([
  [only("[ReplicaSet,*,*]"), { kind: "ReplicaSet" }, "unmatched"],
  [only("[ReplicaSet,*,*]"), { kind: "Pod" }, "fail"],
  [only("[ReplicaSet,*,*]"), { kind: "ReplicaSet", username: "gatehouse-audit" }, "fail"],
  [only("[Node/?*,*,*]"), { kind: "Node", subResource: "status" }, "unmatched"],
  [only("[Node/?*,*,*]"), { kind: "Node" }, "fail"],
  [only("[Pod,shop,*]"), { subResource: "ephemeralcontainers" }, "fail"],
  [only("[Pod,sh?p,w*]"), {}, "unmatched"],
  [only("[Pod,shop,w*]"), { name: "db" }, "fail"],
  [only("[Pod,shop,w*]"), { namespace: "blog" }, "fail"],
  [only("[Pod,shop]"), {}, "fail"],
  [only("[*,shop,*]"), { kind: "Namespace", name: "shop" }, "unmatched"],
  [only("[ClusterRole,*,kyverno:*]"), { kind: "ClusterRole", name: "kyverno:core" }, "unmatched"],
  [NODES, { groups: ["system:nodes"] }, "unmatched"],
  [NODES, { groups: ["system:nodes"], username: "system:node:edge-1" }, "fail"],
  [NODES, {}, "fail"],
  [UNMARKED, { labels: { skip: "" } }, "unmatched"],
  [UNMARKED, { labels: { skip: "" }, oldLabels: {} }, "fail"],
  [NOT_BOB, { username: "bob" }, "unmatched"],
  [NOT_BOB, {}, "fail"],
  [{ matchConditions: [{ name: "fails", expression: "object.spec.absent" }] }, {}, "fail"],
])("under %j, the write %j gets %s in both languages", async (filters, write, expected) => {
  for (const object of REFUSING) {
    const policy = withFilters(compilePolicy(object, { served }), parseConfig({ policies: { filters } }), served);
    expect(policy.errors).toEqual([]);
    expect(await policy.rules[0].judge(requestOf(write), {})).toMatchObject({ result: expected });
  }
});

test("a filter that cannot work is refused with its place", async () => {
  expect(() => parseConfig({ policies: { filters: only("Pod,*,*") } })).toThrow("expected [KIND,NAMESPACE,NAME]");
  const filters = { matchConditions: [{ name: "broken", expression: "1 +" }] };
  await expect(loadRuleSet(parseConfig({ policies: { enabled: true, filters } }))).rejects.toThrow(
    "matchConditions[0]",
  );
});

test("check heeds them", async () => {
  const configMap = (name) => JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
  const dir = folderOf({
    "config.yaml": JSON.stringify({ kind: "Config", policies: { filters: only("[ConfigMap,*,scratch]") } }),
    "policy.yaml": JSON.stringify(validating("none", "false")),
    "objects.yaml": ["scratch", "web"].map(configMap).join("\n---\n"),
  });
  const flags = [`--config=${dir}/config.yaml`, `--policies=${dir}/policy.yaml`];
  const { stdout } = await gatehouse("check", ...flags, `${dir}/objects.yaml`);
  expect(stdout).toContain("default/web: none says no.");
  expect(stdout).not.toContain("default/scratch");
});
