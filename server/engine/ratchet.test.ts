import { describe, expect, onTestFinished, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { pod, workload, WORKLOADS } from "../../test/library/objects.ts";
import { definePodRule, defineRule, kinds, testRule } from "../index.ts";
import { stateOf } from "../rules/state.ts";
import { buildRuleSet } from "../ruleset/rule-set.ts";
import { Deadline } from "./deadline.ts";
import { decide, withOtherEntries } from "./engine.ts";

const violation = { code: "no", field: "spec.hostPID", message: "No.", remedy: "Stop." };
const violator = (container = {}, spec = {}, metadata = {}) => pod(container, { hostPID: true, ...spec }, metadata);
const noHostPid = (fields = {}) =>
  definePodRule({
    name: "no-host-pid",
    validate: ({ spec }) => (spec.hostPID ? [violation] : []),
    probe: { object: violator() },
    ...fields,
  });

const allows = async (rule, oldObject, object, more = {}) =>
  (await testRule(rule, { oldObject, object, ...more })).allowed;
const withSpec = (object, fields) => ({ ...object, spec: { ...object.spec, ...fields } });

describe("an old Pod", () => {
  const init = (image) => ({ initContainers: [{ name: "init", image }] });
  const stored = violator({}, init("init:1"));

  test.each([
    ["another image", violator({ image: "other:2" }, init("init:1")), undefined],
    ["another init image", violator({}, init("init:2")), undefined],
    ["a debugger", withSpec(stored, { ephemeralContainers: [{ name: "sh", image: "sh" }] }), "ephemeralcontainers"],
  ])("may not run %s with its violations, unless the rule sets ratchet", async (_, object, subresource) => {
    expect(await allows(noHostPid(), stored, object, { subresource })).toBe(false);
    expect(await allows(noHostPid({ ratchet: true }), stored, object, { subresource })).toBe(true);
  });

  test.each([
    ["labelled", violator({}, init("init:1"), { labels: { a: "b" }, finalizers: ["a.example/b"] }), undefined],
    ["given a deadline", withSpec(stored, { activeDeadlineSeconds: 5 }), undefined],
    ["resized", violator({ resources: { requests: { cpu: "1" } } }, init("init:1")), "resize"],
  ])("may be %s", async (_, object, subresource) => {
    expect(await allows(noHostPid(), stored, object, { subresource })).toBe(true);
  });
});

describe("an old workload", () => {
  test.each(Object.keys(WORKLOADS))("of the kind %s gets no template whose Pods would be refused", async (kind) => {
    const stored = workload(kind, violator());
    const restarted = violator({}, {}, { annotations: { "kubectl.kubernetes.io/restartedAt": "now" } });
    for (const template of [violator({ image: "other:2" }), restarted]) {
      expect(await allows(noHostPid({ ratchet: true }), stored, workload(kind, template))).toBe(false);
    }
    expect(await allows(noHostPid(), stored, workload(kind, pod()))).toBe(true);
    expect(await allows(noHostPid(), stored, withSpec(stored, { replicas: 0, suspend: true }))).toBe(true);
  });

  test("gets a new template if the rule judges nothing that it makes", async () => {
    const [stored, object] = [violator(), violator({ image: "other:2" })].map((one) => workload("Deployment", one));
    expect(await allows(noHostPid({ kinds: ["Deployment"] }), stored, object)).toBe(true);
    expect(await allows(noHostPid({ kinds: ["Deployment", "ReplicaSet"] }), stored, object)).toBe(false);
  });

  const partition = (from) => ({ updateStrategy: { rollingUpdate: { partition: from } } });

  test.each([
    ["Deployment", { paused: true }, {}, "replicas", "updatedReplicas"],
    ["StatefulSet", partition(2), partition(1), "replicas", "updatedReplicas"],
    ["DaemonSet", { updateStrategy: { type: "OnDelete" } }, {}, "currentNumberScheduled", "updatedNumberScheduled"],
  ])("of the kind %s does not resume a rollout that would stall", async (kind, held, released, all, updated) => {
    const at = (spec, count) => ({
      ...withSpec(workload(kind, violator()), spec),
      status: { [all]: 3, [updated]: count },
    });
    expect(await allows(noHostPid(), at(held, 1), at(released, 1))).toBe(false);
    expect(await allows(noHostPid(), at(released, 1), at(held, 1))).toBe(true);
    expect(await allows(noHostPid(), at(held, 3), at(released, 3))).toBe(true);
  });

  test("is not told that its update is admitted, if another rule refuses it", async () => {
    const oldObject = workload("Deployment", violator());
    const request = { uid: "1", operation: "UPDATE", oldObject, object: withSpec(oldObject, { replicas: 2 }) };
    const review = { request, state: stateOf([]), deadline: new Deadline(60_000) };
    onTestFinished(() => review.deadline.release());
    const rules = [noHostPid(), noHostPid({ name: "strict", ratchet: false })];
    const [lenient, strict] = buildRuleSet([], parseConfig(), { rules }).targets.get(
      "/validate/deployments.apps",
    ).rules;

    const alone = await decide([lenient], review);
    expect(alone.warnings).toEqual([expect.stringContaining("This update is admitted")]);
    expect((await decide([lenient, strict], review)).warnings).toEqual([]);
    expect((await withOtherEntries(alone, [strict], review)).warnings).toEqual([]);
    expect(await withOtherEntries(alone, [lenient], review)).toEqual(alone);
  });
});

describe("a rule about who may write", () => {
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } };
  const edited = { ...object, data: { a: "1" } };
  const notAdmin = { name: "not-admin", expression: 'request.userInfo.username != "admin"' };

  test.each([
    ["its function", { validate: (_, { user }) => (user.username === "admin" ? [] : [violation]) }],
    ["its conditions", { match: [{ resource: kinds.ConfigMap, matchConditions: [notAdmin] }] }],
  ])("in %s judges each user, unless it sets ratchet", async (_, fields) => {
    const rule = {
      name: "admins",
      match: [kinds.ConfigMap],
      validate: () => [violation],
      probe: { object },
      ...fields,
    };
    const allowsUser = (username, more = {}) =>
      allows(defineRule({ ...rule, ...more }), object, edited, { user: { username } });
    expect(await allowsUser("admin")).toBe(true);
    expect(await allowsUser("eve")).toBe(false);
    expect(await allowsUser("eve", { ratchet: true })).toBe(true);
  });
});
