import { describe, expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { probeRequest } from "../entries/evidence.ts";
import { kinds } from "../kube/kinds.ts";
import { apiVersionOf } from "../kube/object.ts";
import { definePodRule } from "../rules/pod-rule.ts";
import { stateOf, StateUnavailable } from "../rules/state.ts";
import { specAround } from "../rules/workloads.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { Deadline } from "./deadline.ts";
import { verdictOf } from "./decision.ts";
import { decide } from "./engine.ts";

const spec = { containers: [{ name: "app" }] };
const refusesAll = definePodRule({
  name: "no",
  validate: () => [{ code: "no", field: "spec", message: "No.", remedy: "Stop." }],
  probe: { object: { spec } },
});

const object = (kind, metadata) => ({
  apiVersion: apiVersionOf(kinds[kind]),
  kind,
  metadata: { namespace: "watch", ...metadata },
  spec: kind === "Pod" ? spec : specAround({ spec }, kind),
});
const ownedBy = (kind, name) => [{ apiVersion: apiVersionOf(kinds[kind]), kind, name, controller: true }];
const podOf = (kind, name, labels = {}) =>
  object("Pod", { generateName: `${name}-`, labels, ownerReferences: ownedBy(kind, name) });
const childOf = (owner, kind, name, labels) =>
  object(kind, { name, labels, ownerReferences: ownedBy(owner, "sensor") });

const hash = { "pod-template-hash": "786fb4c5b7" };
const MADE = [
  ["DaemonSet", "daemon-set", podOf("DaemonSet", "sensor")],
  ["StatefulSet", "statefulset", podOf("StatefulSet", "sensor")],
  ["ReplicationController", "replication", podOf("ReplicationController", "sensor")],
  ["Job", "job", podOf("Job", "sensor")],
  ["Deployment", "deployment", childOf("Deployment", "ReplicaSet", "sensor-786fb4c5b7", hash)],
  ["Deployment", "replicaset", podOf("ReplicaSet", "sensor-786fb4c5b7", hash)],
  ["CronJob", "cronjob", childOf("CronJob", "Job", "sensor-29976480")],
  ["CronJob", "job", podOf("Job", "sensor-29976480")],
];
const controller = (name) => `system:serviceaccount:kube-system:${name}-controller`;
const TRUSTED = { matchLabels: { trusted: "yes" } };

async function verdict(by, where, written, username, { stored = [], get } = {}) {
  const overrides = by === "override" ? [{ rules: ["no"], where, mode: "off" }] : [];
  const exception = {
    apiVersion: "gatehouse.dev/v1alpha1",
    kind: "RuleException",
    spec: { rules: ["no"], where, reason: "A test" },
  };
  const state = { ...stateOf([...stored, ...(by === "exception" ? [exception] : [])]), ...(get && { get }) };
  const resource = kinds[written.kind];
  const { rules } = buildRuleSet([], parseConfig({ overrides }), { rules: [refusesAll] });
  const request = { ...probeRequest({ resource, operation: "CREATE", object: written }), options: {} };
  const review = { request: { ...request, userInfo: { username } }, state, deadline: new Deadline(60_000) };
  const onKind = rules.filter((rule) => rule.resource === resource && !rule.subresource);
  return verdictOf(await decide(onKind, review));
}

describe.for(["override", "exception"])("an %s", (by) => {
  test.for(MADE)("for a %s covers what the %s controller makes", async ([kind, name, made]) => {
    const stored = [object(kind, { name: "sensor", labels: TRUSTED.matchLabels })];
    const as = (username, where) => verdict(by, where, made, username, { stored });
    const all = { kinds: [kind], names: ["sensor"], labels: TRUSTED };
    for (const where of [{ names: ["sensor"] }, { kinds: [kind] }, { labels: TRUSTED }, all]) {
      expect(await as(controller(name), where), JSON.stringify(where)).toBe("admitted");
    }
    for (const other of [{ names: ["sens"] }, { labels: { matchLabels: { trusted: "no" } } }]) {
      expect(await as(controller(name), { ...all, ...other }), JSON.stringify(other)).toBe("refused");
    }
  });

  test.for(MADE)("for a %s does not cover a tenant's copy of what the %s controller makes", async ([kind, , made]) => {
    const stored = [object(kind, { name: "sensor", labels: TRUSTED.matchLabels })];
    for (const username of ["ann", "system:serviceaccount:watch:job-controller", "gatehouse-check"]) {
      for (const where of [{ kinds: [kind] }, { kinds: [kind], names: ["sensor"] }, { labels: TRUSTED }]) {
        expect(await verdict(by, where, made, username, { stored })).toBe("refused");
      }
    }
  });

  test("by name covers a Pod that is named after the workload, and no other workload's", async () => {
    const named = (generateName) => verdict(by, { names: ["sensor"] }, object("Pod", { generateName }), "ann");
    expect([await named("sensor-"), await named("sensor-two-")]).toEqual(["admitted", "refused"]);
  });

  test("for a Deployment does not cover the Pods of a bare ReplicaSet", async () => {
    const pod = podOf("ReplicaSet", "sensor-two");
    expect(await verdict(by, { kinds: ["Deployment"] }, pod, controller("replicaset"))).toBe("refused");
  });
});

test("an owner that cannot be read fails no write for an override, and leaves an exception undecided", async () => {
  const get = () => Promise.reject(new StateUnavailable());
  const by = (sort) => verdict(sort, { labels: TRUSTED }, podOf("Job", "sensor"), controller("job"), { get });
  expect([await by("override"), await by("exception")]).toEqual(["refused", "undecided"]);
});
