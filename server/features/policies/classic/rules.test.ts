// What Kyverno's CLI cannot show: lookups, updates, deletions, entries, modes, budgets and mistakes.
import { describe, expect, test } from "vitest";
import { kinds } from "../../../kube/kinds.ts";
import { isKind, splitApiVersion } from "../../../kube/object.ts";
import { stateOf, StateUnavailable } from "../../../rules/state.ts";
import { checkException, compilePolicy } from "../compile.ts";
import { describeError } from "../field-errors.ts";
import { servedAmong } from "../offline/served.ts";
import { worldAmong } from "../offline/world.ts";
import { addLabel, classic, deny, equals, exceptionFor, on, say } from "../testing/classic.ts";
import { configMap, CRON_JOB, DEPLOYMENT, namespace, POD } from "../testing/objects.ts";

const served = servedAmong([]);
const compile = (policy, exceptions = []) => compilePolicy(policy, { served, exceptions });
const worldOf = (objects = [], more = {}) => ({ ...worldAmong([stateOf(objects)], served), ...more });

function create(object, more = {}) {
  const type = splitApiVersion(object.apiVersion);
  return {
    uid: "1",
    operation: "CREATE",
    kind: { ...type, kind: object.kind },
    resource: { ...type, resource: served.find((kind) => isKind(object, kind)).plural },
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    userInfo: { username: "ann", groups: ["devs"] },
    object,
    ...more,
  };
}

/** Of the rules that match. */
async function judged(policy, request = create(POD), world = worldOf(), exceptions = []) {
  const { rules, errors } = compile(policy, exceptions);
  expect(errors).toEqual([]);
  const all = await Promise.all(
    rules.map(async (rule) => ({ mode: rule.mode, ...(await rule.judge(request, world)) })),
  );
  return all.filter(({ result }) => result !== "unmatched");
}
const results = async (...given) => (await judged(...given)).map(({ result }) => result);

async function valueOf(entry, world, object = POD) {
  const policy = classic("a", {
    context: [{ name: "it", ...entry }],
    ...deny(equals("{{ it }}", "{{ it }}"), { message: "{{ it }}" }),
  });
  const [judgement] = await judged(policy, create(object), world);
  return judgement.reason ?? judgement.findings[0].message;
}

const labelled = (labels, object = POD) => ({ ...object, metadata: { ...object.metadata, labels } });

describe("context", () => {
  const world = worldOf([
    configMap("web", { size: "3" }, { labels: { tier: "gold" } }),
    configMap("a", {}, { labels: { tier: "tin" } }),
    configMap("far", {}, { namespace: "other" }),
    namespace("shop"),
  ]);
  const names = (urlPath) => ({ apiCall: { urlPath, jmesPath: "join(',', items[].metadata.name)" } });

  test.for([
    [{ configMap: { name: "none" } }, "there is no ConfigMap default/none"],
    [{ configMap: { name: "{{ request.name }}", namespace: "shop" } }, '"size":"3"'],
    [{ apiCall: { urlPath: "/api/v1/namespaces/shop/configmaps/web", jmesPath: "data.size" } }, /^3$/],
    [{ apiCall: { urlPath: "/api/v1/namespaces/{{ request.namespace }}", jmesPath: "kind" } }, /^Namespace$/],
    [{ apiCall: { urlPath: "/api/v1/namespaces/none" } }, "there is nothing at /api/v1/namespaces/none"],
    [{ apiCall: { urlPath: "/api/v1/namespaces/none", jmesPath: "kind", default: "absent" } }, /^absent$/],
    [{ apiCall: { urlPath: "/version" } }, "only in a cluster"],
    [names("/api/v1/configmaps"), /^far,a,web$/],
    [names("/api/v1/namespaces/shop/configmaps?limit=1"), /^a$/],
    [names("/api/v1/configmaps?labelSelector=tier%3Dgold"), /^web$/],
    [names("/api/v1/configmaps?labelSelector=tier,tier notin (gold, lead)"), /^a$/],
    [names("/api/v1/configmaps?labelSelector=!tier"), /^far$/],
    [names("/api/v1/configmaps?fieldSelector=metadata.name!={{ request.name }}"), /^far,a$/],
    [names("/api/v1/configmaps?labelSelector=a b"), "is not a selector"],
  ])("%j gives %s", async ([entry, wanted]) => {
    expect(await valueOf(entry, world)).toMatch(wanted);
  });

  test.for(["../../other/configmaps/far", "..", "web?watch=1", "web%2Fstatus"])(
    "the label %s stays one segment",
    async (map) => {
      const asked = [];
      const recording = worldOf([], { get: (...given) => void asked.push(given), list: () => [], read: () => ({}) });
      const urlPath = "/api/v1/namespaces/shop/configmaps/{{ request.object.metadata.labels.map }}";
      expect(await valueOf({ apiCall: { urlPath } }, recording, labelled({ map }))).toMatch(
        /cannot be a part|nothing at/,
      );
      expect(asked.filter(([from, name]) => from.namespace !== "shop" || name !== map)).toEqual([]);
    },
  );

  test("an empty name or namespace does not widen what is read", async () => {
    const urlPath = "/api/v1/namespaces/shop/configmaps/{{ request.object.metadata.labels.map }}";
    expect(await valueOf({ apiCall: { urlPath } }, world, labelled({ map: "" }))).toContain('"items":[]');
    const inNamespace = {
      apiCall: { urlPath: "/api/v1/namespaces/{{ request.object.metadata.labels.map }}/configmaps" },
    };
    expect(await valueOf(inNamespace, world, labelled({ map: "" }))).toContain("there is nothing at");
  });

  test("a service is sent its headers and data, once", async () => {
    const sent = [];
    const http = async (request) => (sent.push(request), { ok: "yes" });
    const service = {
      url: "http://127.0.0.1/check/{{ request.name }}",
      headers: [{ key: "x-user", value: "{{ request.userInfo.username }}" }],
    };
    const apiCall = {
      service,
      method: "POST",
      data: [{ key: "labels", value: "{{ request.object.metadata.labels }}" }],
      jmesPath: "ok",
    };
    expect(await valueOf({ apiCall }, worldOf([], { http }))).toBe("yes");
    expect(sent).toEqual([
      {
        method: "POST",
        url: "http://127.0.0.1/check/web",
        headers: { "x-user": "ann" },
        body: { labels: { app: "web" } },
      },
    ]);
  });

  test("an entry that nothing reads is not looked up, and a default never stands in for a replica's own trouble", async () => {
    const unavailable = worldOf([], { get: () => Promise.reject(new StateUnavailable("stale")) });
    const entry = { apiCall: { urlPath: "/api/v1/namespaces/shop", default: "x" } };
    expect(
      await results(classic("a", { context: [{ name: "it", ...entry }], ...deny() }), create(POD), unavailable),
    ).toEqual(["fail"]);
    await expect(valueOf(entry, unavailable)).rejects.toThrow(StateUnavailable);
  });

  test("what the text says of a lookup is known before it runs", () => {
    const context = [
      { name: "a", configMap: { name: "limits", namespace: "platform" } },
      { name: "b", apiCall: { urlPath: "/apis/apps/v1/namespaces/{{ request.namespace }}/deployments" } },
    ];
    expect(compile(classic("a", { context, ...deny() })).reads.lookups).toMatchObject([
      { verb: "get", resource: "configmaps", namespace: "platform", name: "limits" },
      {
        verb: "list",
        apiVersion: "apps/v1",
        resource: "deployments",
        namespace: undefined,
        field: "spec.rules[0].context[1].apiCall.urlPath",
      },
    ]);
  });
});

test("roles come from bindings, which only a policy that uses them reads", async () => {
  const binding = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { name: "a", namespace: "shop" },
    roleRef: { kind: "Role", name: "editor" },
    subjects: [{ kind: "Group", name: "devs" }],
  };
  const policy = classic("a", { exclude: { any: [{ roles: ["shop:editor"] }] }, ...deny() });
  expect([await results(policy, create(POD), worldOf([binding])), await results(policy)]).toEqual([[], ["fail"]]);
  expect(await judged(classic("a", say("{{ request.roles[0] }}")), create(POD), worldOf([binding]))).toMatchObject([
    { findings: [{ message: "shop:editor" }] },
  ]);
  expect(compile(policy)).toMatchObject({ reads: { lookups: { length: 2 } }, rules: [{ audit: false }, {}, {}] });
  expect(compile(classic("a", deny())).reads.lookups).toEqual([]);
});

describe("an update", () => {
  const [good, bad] = [labelled({ team: "a" }), labelled({})];
  const needsTeam = { validate: { pattern: { metadata: { labels: { team: "?*" } } } } };
  const update = (oldObject, object) => create(object, { operation: "UPDATE", oldObject });
  const byVariable = {
    context: [{ name: "team", variable: { jmesPath: "request.object.metadata.labels.team", default: "none" } }],
    ...deny(equals("{{ team }}", "none")),
  };

  test.for([
    ["skip", "was there", needsTeam, update(bad, bad)],
    ["skip", "of an assertion was there", { validate: { assert: { object: { a: 1 } } } }, update(bad, bad)],
    ["fail", "is new", needsTeam, update(good, bad)],
    ["fail", "is new, and seen through a variable", byVariable, update(good, bad)],
    [
      "fail",
      "was there, but may not stay",
      { validate: { ...needsTeam.validate, allowExistingViolations: false } },
      update(bad, bad),
    ],
    ["fail", "is only audited", { validate: { ...needsTeam.validate, failureAction: "Audit" } }, update(bad, bad)],
    ["fail", "is the update itself", { match: on("Pod", { operations: ["UPDATE"] }), ...deny() }, update(bad, bad)],
    [
      "fail",
      "is who makes it",
      { match: { any: [{ resources: { kinds: ["Pod"] }, subjects: [{ kind: "User", name: "ann" }] }] }, ...deny() },
      update(bad, bad),
    ],
  ])("is a %s if the violation %s", async ([result, , rule, request]) => {
    expect(await results(classic("a", rule), request)).toEqual([result]);
  });
});

test("a deletion meets deny, but no pattern and no loop over the object", async () => {
  const deletion = create(POD, { operation: "DELETE", object: null, oldObject: POD });
  const loop = { validate: { foreach: [{ list: "request.object.spec.containers", deny: {} }] } };
  const policy = classic("a", [say("{{ request.object.metadata.name }}"), { validate: { pattern: { a: 1 } } }, loop]);
  expect(await judged(policy, deletion)).toMatchObject([{ findings: [{ code: "rule-0", message: "web" }] }]);
  const sent = compile(policy)
    .rules.slice(0, 3)
    .map(({ match }) => match[0].operations.includes("DELETE"));
  expect(sent).toEqual([true, false, false]);
});

test.for([
  ["Pod", ["pods", "pods/ephemeralcontainers"]],
  ["Pod/exec", ["pods/exec"]],
  ["apps/v1/Deployment.scale", ["deployments/scale"]],
  ["*Role", ["clusterroles", "roles"]],
  ["*", ["*"]],
  ["Widget", []],
])("the kind %s is sent %j", ([kind, wanted]) => {
  const { rules, unserved } = compile(classic("a", { match: on(kind), ...deny() }));
  const sent = rules[0].match.map(({ resource, subresource }) =>
    [resource.plural, subresource].filter(Boolean).join("/"),
  );
  expect([sent.toSorted(), unserved]).toEqual([wanted, wanted.length > 0 ? [] : [kind]]);
});

test("a subresource is matched by its parent's kind", async () => {
  const scale = { apiVersion: "autoscaling/v1", kind: "Scale", metadata: DEPLOYMENT.metadata };
  const request = create(DEPLOYMENT, {
    operation: "UPDATE",
    subResource: "scale",
    kind: scale,
    object: scale,
    oldObject: scale,
  });
  const forKind = (kind) => results(classic("a", { match: on(kind), ...deny() }), request);
  expect([await forKind("Deployment/scale"), await forKind("Deployment")]).toEqual([["fail"], []]);
});

describe("autogen", () => {
  test("a workload's Pod has its namespace", async () => {
    const rule = { validate: { pattern: { metadata: { namespace: "!default" } } } };
    expect(await results(classic("a", rule), create(DEPLOYMENT))).toEqual(["pass"]);
  });

  test("a mutation changes the template and nothing else", async () => {
    const [{ patched }] = await judged(
      classic("a", addLabel("home", "{{ request.object.metadata.namespace }}")),
      create(CRON_JOB),
    );
    const wanted = structuredClone(CRON_JOB);
    wanted.spec.jobTemplate.spec.template.metadata.labels.home = "shop";
    expect(patched).toStrictEqual(wanted);
  });
});

test("the first override that takes a namespace sets its action", async () => {
  const validationFailureActionOverrides = [
    { action: "Enforce", namespaces: ["shop"] },
    { action: "Audit", namespaceSelector: { matchLabels: { tier: "tin" } } },
  ];
  const policy = classic("a", deny(), { validationFailureActionOverrides, emitWarning: true });
  const world = worldOf(["shop", "dev"].map((name) => namespace(name, { tier: "tin" })));
  const modesIn = async (name) =>
    (await judged(policy, create(POD, { namespace: name }), world)).map(({ mode }) => mode);
  expect([await modesIn("shop"), await modesIn("dev"), await modesIn("other")]).toEqual([
    ["enforce"],
    ["warn"],
    ["enforce"],
  ]);
});

test("under applyRules: One, the first mutator that applies is the last", async () => {
  const rules = [{ preconditions: equals("a", "b"), ...addLabel("a", "x") }, addLabel("b", "x"), addLabel("c", "x")];
  const [{ patched }, ...rest] = await judged(classic("a", rules, { applyRules: "One" }));
  expect([patched.metadata.labels, rest]).toEqual([{ app: "web", b: "x" }, []]);
});

test("the webhook's match conditions leave a write out", async () => {
  const policy = (expression) =>
    classic("a", deny(), { webhookConfiguration: { matchConditions: [{ name: "a", expression }] } });
  expect([await results(policy("request.name == 'web'")), await results(policy("false"))]).toEqual([["fail"], []]);
});

test("an exception counts only for its own policy and operations", async () => {
  const under = (exception, settings = {}) =>
    results(classic("a", deny(), settings), create(POD), worldOf(), [exception]);
  expect(await under(exceptionFor("a", ["rule-0"]))).toEqual(["skip"]);
  expect(await under(exceptionFor("a", ["rule-0"], { match: on("Pod", { operations: ["UPDATE"] }) }))).toEqual([
    "fail",
  ]);
  expect(await under(exceptionFor("a", ["rule-0"]), { namespace: "shop" })).toEqual(["fail"]);
  expect(await under(exceptionFor("shop/a", ["rule-0"]), { namespace: "shop" })).toEqual(["skip"]);
  expect(checkException(exceptionFor("a", []))).toMatchObject([{ field: "spec.exceptions[0].ruleNames" }]);
});

test("the sections that a Go client writes out empty are absent", async () => {
  const blank = { exclude: { resources: {} }, mutate: {}, generate: { clone: {}, cloneList: {} } };
  expect(await results(classic("a", { ...blank, ...deny() }), create(DEPLOYMENT))).toEqual(["fail"]);
});

test("a policy that names too many resources is refused", () => {
  const rules = Array.from({ length: 100 }, () => ({ match: on("?*"), ...deny() }));
  expect(compile(classic("a", rules)).errors).toMatchObject([{ cause: "The rules name more than 1000 resources." }]);
});

test("a message that cannot be filled in changes no verdict", async () => {
  for (const message of ["{{ request.none }}", "{{ ( }}"]) {
    expect(await judged(classic("a", say(message)))).toMatchObject([{ result: "fail", findings: [{ message }] }]);
  }
});

test.for([
  [
    "loops",
    {
      validate: {
        foreach: [
          {
            list: "request.object.spec.many",
            foreach: [{ list: "request.object.spec.many", deny: { conditions: equals(1, 2) } }],
          },
        ],
      },
    },
  ],
  [
    "CEL",
    { validate: { cel: { expressions: [{ expression: "object.spec.many.all(a, object.spec.many.all(b, true))" }] } } },
  ],
  ["wildcards", { match: on("Pod", { annotations: { a: `*${"a".repeat(200)}b` } }), ...deny() }],
])("a tenant's %s end with its budget, and are charged to it", async ([, rule]) => {
  let spent = 0;
  const world = worldOf([], { costBudget: 20_000, spent: (cost) => (spent += cost) });
  const pod = {
    ...POD,
    metadata: { ...POD.metadata, annotations: { a: "a".repeat(9000) } },
    spec: { many: Array(300).fill(1) },
  };
  expect(JSON.stringify(await judged(classic("a", rule, { namespace: "shop" }), create(pod), world))).toContain(
    "cost budget",
  );
  expect(spent).toBeGreaterThan(19_000);
});

test.for([
  [{ validate: { patern: {} } }, 'spec.rules[0].validate.patern: unknown field "patern". Did you mean "pattern"?'],
  [{}, "spec.rules[0]: The rule does nothing."],
  [{ ...deny(), ...addLabel("a", "b") }, "spec.rules[0].mutate: The rule also has validate."],
  [{ validate: { manifests: {} } }, "spec.rules[0].validate.manifests: Gatehouse does not verify signed manifests."],
  [deny(undefined, { pattern: {} }), "spec.rules[0].validate: It has more than one of"],
  [{ name: "a\nb", ...deny() }, "spec.rules[0].name: It has a control character."],
  [{ context: [{ name: "a" }], ...deny() }, "spec.rules[0].context[0]: Give one of"],
  [
    { validate: { cel: { expressions: [{ expression: "1 +" }] } } },
    "spec.rules[0].validate.cel.expressions[0].expression:",
  ],
  [
    { validate: { podSecurity: { level: "baseline", exclude: [{ controlName: "Secomp" }] } } },
    'Did you mean "Seccomp"?',
  ],
])("the rule %j is refused, and fails only the writes that it matches", async ([rule, said]) => {
  const { errors, rules } = compile(classic("a", rule));
  expect(describeError(errors[0])).toContain(said);
  expect(await rules[0].judge(create(POD), worldOf())).toMatchObject({
    result: "error",
    reason: expect.stringContaining(said),
  });
  expect(await rules[0].judge(create(configMap("a")), worldOf())).toEqual({ result: "unmatched" });
  expect(rules[0].match[0].resource).toMatchObject({ plural: kinds.Pod.plural });
});

test("an assertion reads the request, the namespace's labels and the context, and names what falls short", async () => {
  const context = [{ name: "team", variable: { value: "shop" } }];
  const assert = { operation: "CREATE", namespaceLabels: { team: "($team)" } };
  const policy = classic("a", { context, validate: { assert } });
  const among = (team) =>
    worldOf([{ apiVersion: "v1", kind: "Namespace", metadata: { name: POD.metadata.namespace, labels: { team } } }]);
  expect(await results(policy, create(POD), among("shop"))).toEqual(["pass"]);
  const [{ findings }] = await judged(policy, create(POD), among("bank"));
  expect(findings[0].message).toBe('namespaceLabels.team: Invalid value: "bank": Expected value: "shop"');
});

test.each([
  ["{{ request.object.spec.containers }}", []],
  ["request.object.spec.containers[?name == '{{ request.object.metadata.labels.main }}']", []],
  ["request.object.spec.containers[?name == 'app' && name != '{{ request.object.metadata.labels.main }}']", ["fail"]],
])("the list %s has no variable filled in, and gets a warning", async (list, wanted) => {
  const policy = classic("a", { validate: { foreach: [{ list, deny: {} }] } });
  expect(await results(policy, create(labelled({ main: "app" })))).toEqual(wanted);
  expect(compile(policy).warnings).toMatchObject([{ field: "spec.rules[0].validate.foreach[0].list" }]);
});

describe("loops, exclusions and custom kinds under autogen", () => {
  test("a later loop reads the template as an earlier one left it", async () => {
    const list = "request.object.spec.containers";
    const foreach = [
      { list, patchStrategicMerge: { spec: { containers: [{ name: "{{ element.name }}", workingDir: "/srv" }] } } },
      { list, ...addLabel("{{ element.name }}", "{{ element.workingDir }}").mutate },
    ];
    const [{ patched }] = await judged(classic("a", { mutate: { foreach } }), create(DEPLOYMENT));
    expect(patched.spec.template.metadata.labels).toEqual({ app: "/srv", log: "/srv" });
  });

  test("a merge keeps the order of a template's containers, whatever its loop's order", async () => {
    const patchStrategicMerge = { spec: { containers: [{ name: "{{ element.name }}", tty: true }] } };
    const foreach = [{ list: "request.object.spec.containers", order: "Ascending", patchStrategicMerge }];
    const [{ patched }] = await judged(classic("a", { mutate: { foreach } }), create(DEPLOYMENT));
    expect(patched.spec.template.spec.containers.map(({ name }) => name)).toEqual(["app", "log"]);
  });

  test.each([
    ["shop", []],
    ["other", ["fail"]],
  ])("a workload's kind that is excluded in %s gets %j, and so does a CronJob", async (name, wanted) => {
    const any = [...on("Pod", { namespaces: ["system"] }).any, ...on("Deployment", { namespaces: [name] }).any];
    const policy = classic("a", { exclude: { any }, ...deny() });
    for (const workload of [DEPLOYMENT, CRON_JOB]) expect(await results(policy, create(workload))).toEqual(wanted);
  });

  test.each([
    ["Rollout", ["fail"]],
    ["CronJob,example.test/v1/Rollout", ["fail"]],
    ["Deployment,Rollout", []],
  ])("a custom kind under the controllers %s gets %j", async (controllers, wanted) => {
    const rollout = { ...DEPLOYMENT, apiVersion: "example.test/v1", kind: "Rollout" };
    const annotations = { "pod-policies.kyverno.io/autogen-controllers": controllers };
    const policy = classic("a", deny(equals("{{ request.object.spec.containers[0].image }}", "nginx")), {
      annotations,
    });
    const type = { group: "example.test", version: "v1" };
    const request = {
      ...create(DEPLOYMENT),
      kind: { ...type, kind: "Rollout" },
      resource: { ...type, resource: "rollouts" },
    };
    const rules = compilePolicy(policy, { served: servedAmong([rollout]) }).rules.filter(({ match }) =>
      match.some(({ resource }) => resource.kind === "Rollout"),
    );
    expect(rules.map((rule) => rule.judge({ ...request, object: rollout }, worldOf()).result)).toEqual(wanted);
    // A skip would read the workload as if it were the Pod.
    expect(rules.filter(({ written }) => written)).toEqual([]);
  });
});
