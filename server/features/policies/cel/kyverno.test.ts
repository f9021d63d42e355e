// Kyverno's CLI is the oracle, for what its public suites do not reach. It is given our results as a test's.
import { expect, test } from "vitest";
import { program } from "../../../../test/programs/programs.ts";
import { run } from "../../../../test/run.ts";
import { folderOf } from "../../../../test/scratch.ts";
import { readDocuments } from "../suites/documents.ts";
import { outcomesOf } from "../suites/outcomes.ts";
import { testSchema } from "../suites/schemas.ts";
import { loadSuite } from "../suites/suite.ts";
import {
  applying,
  configMap,
  CRON_JOB,
  DEPLOYMENT,
  exception,
  jsonPatch,
  mutating,
  namespace,
  on,
  POD,
  rule,
  validating,
  yaml,
} from "../testing/objects.ts";

const KYVERNO = program("kyverno");

const CONTEXT = {
  apiVersion: "cli.kyverno.io/v1alpha1",
  kind: "Context",
  metadata: { name: "context" },
  spec: { resources: [configMap("a", { k: "v" }), configMap("b")] },
};

/** Resolves to our results, once Kyverno has agreed with each, and with each patched object. */
async function agreed(policies, resources, exceptions = []) {
  const suite = {
    apiVersion: "cli.kyverno.io/v1alpha1",
    kind: "Test",
    metadata: { name: "oracle" },
    policies: ["policies.yaml"],
    resources: ["resources.yaml"],
    context: "context.yaml",
    exceptions: exceptions.length > 0 ? ["exceptions.yaml"] : [],
    values: { namespaceSelector: [{ name: "shop", labels: { tier: "gold" } }] },
  };
  const files = {
    "policies.yaml": yaml(...policies),
    "resources.yaml": yaml(...resources),
    "exceptions.yaml": yaml(...exceptions),
    "context.yaml": yaml(CONTEXT),
  };
  const [own] = await readDocuments(`${folderOf({ ...files, "test.yaml": yaml(suite) })}/test.yaml`, testSchema);
  const outcomes = await outcomesOf(await loadSuite(own));
  const ours = outcomes.flatMap(({ resource: { kind, metadata }, judgements }) =>
    judgements.map(({ policy, rule: { phase }, judgement: { result } }) => ({
      policy: policy.name,
      kind,
      resources: [metadata.name],
      result,
      ...(phase === "mutate"
        ? { isMutatingPolicy: true, patchedResources: "patched.yaml" }
        : { isValidatingPolicy: true }),
    })),
  );

  // Kyverno passes whatever is expected of a resource that it does not match, but says that it was excluded.
  const results = ours.map((one) => ({ ...one, result: one.result.replace("unmatched", "warn") }));
  const patched = yaml(...outcomes.map((outcome) => outcome.patched));
  const cwd = folderOf({ ...files, "patched.yaml": patched, "kyverno-test.yaml": yaml({ ...suite, results }) });
  const { stdout, stderr } = await run(KYVERNO, ["test", ".", "--remove-color", "--detailed-results"], {
    cwd,
    env: { HOME: cwd },
  });
  const rows = stdout
    .split("\n")
    .filter((line) => /^│ \d/.test(line))
    .map((row) => row.split(/\s*│\s*/));
  const theirs = rows
    .filter((row) => row[6] !== "Excluded")
    .map((row) => `${row[2]} ${row[4].split("/").at(-1)} ${row[6]}`);
  const matched = ours.filter(({ result }) => result !== "unmatched");
  expect(theirs, stdout + stderr).toEqual(matched.map(({ policy, resources: [name] }) => `${policy} ${name} Ok`));
  return ours.map(({ result }) => result);
}

const DIGEST = `sha256:${"a".repeat(64)}`;

const TRUTHS = [
  "image('nginx').registry() + '/' + image('nginx').repository() == 'index.docker.io/library/nginx'",
  "image('nginx').identifier() == 'latest' && !image('nginx').containsDigest()",
  `image('a.io:5/b/c:1@${DIGEST}').tag() == '' && parseImageReference('a.io/bc@${DIGEST}').digest() == '${DIGEST}'`,
  "image('localhost/app').repository() == 'localhost/app' && image('localhost:1/app').registry() == 'localhost:1'",
  "isImage('a.io/bc') && !isImage('a b') && !isImage('ab/Cd') && !isImage('ab@1') && !isImage('')",
  "parseServiceAccount('system:serviceaccount:a:b').Name == 'b' && parseServiceAccount('bob').Namespace == ''",
  "md5('a').startsWith('0cc175b9') && sha1('a').startsWith('86f7e437') && sha256('a').startsWith('ca978112')",
  "math.round(1250.0, -2) == 1300.0 && math.round(-2.5, 0) == -3.0 && math.round(3.14159, 2) == 3.14",
  "time.toCron(timestamp('2024-01-14T10:30:00Z')) == '30 10 14 1 0' && time.now() > timestamp('2024-01-14T10:30:00Z')",
  "time.truncate(timestamp('2024-01-14T10:30:00Z'), duration('7h')) == timestamp('2024-01-14T10:00:00Z')",
  "type(json.unmarshal('{\"a\": 1}').a) == double && yaml.parse('a: [yes, 2]').a == [dyn(true), dyn(2.0)]",
  "listObjToMap([{'k': 'a'}], [{'v': 'b'}], 'k', 'v') == {'a': 'b'}",
  "random().matches('^[0-9a-z]{8}$') && random('x-[A-C]{3}').matches('^x-[A-C]{3}$')",
  "resource.Get('v1', 'configmaps', 'shop', 'a').data.k == 'v'",
  "resource.List('v1', 'configmaps', 'shop').items.size() == 2",
  "namespaceObject.metadata.labels.tier == 'gold' && request.requestKind.kind == 'Pod' && !request.dryRun",
  "!has(oldObject.spec) && size(exceptions.allowedImages) == 0",
];

test.skipIf(!KYVERNO)("Kyverno's libraries give its values", async () => {
  const results = await agreed(
    TRUTHS.map((expression, index) => validating(`p${index}`, expression)),
    [POD],
  );
  expect(results).toEqual(TRUTHS.map(() => "pass"));
});

test.skipIf(!KYVERNO)("matches, conditions, autogen and exceptions give Kyverno's results", async () => {
  const matching = (more) => ({ matchConstraints: { resourceRules: [rule(["pods"])], ...more } });
  const when = (...expressions) => ({
    matchConditions: expressions.map((expression, at) => ({ name: `c${at}`, expression })),
  });
  const all = { apiGroups: ["*"], apiVersions: ["*"], operations: ["*"] };
  const refusing = Object.entries({
    plain: {},
    "cron-jobs": { autogen: { podControllers: { controllers: ["cronjobs", "Deployment"] } } },
    "no-autogen": { autogen: { podControllers: { controllers: [] } } },
    "by-label": matching({ objectSelector: { matchLabels: { app: "web" } } }),
    "by-namespace": matching({ namespaceSelector: { matchLabels: { tier: "gold" } } }),
    elsewhere: matching({ namespaceSelector: { matchLabels: { tier: "tin" } } }),
    "by-name": on(["*"], { ...all, resourceNames: ["front"] }),
    "but-pods": matching({ resourceRules: [rule(["*"], all)], excludeResourceRules: [rule(["pods"])] }),
    "other-version": on(["deployments"], { apiGroups: ["apps"], apiVersions: ["v1beta1"] }),
    updates: on(["pods"], { operations: ["UPDATE"] }),
    "false-wins": when("object.none == 1", "false"),
    "failed-condition": when("object.none == 1"),
    ignored: { ...when("object.none == 1"), failurePolicy: "Ignore" },
    excused: {},
    reported: {},
  }).map(([name, spec]) => validating(name, "false", spec));
  const policies = [
    ...refusing,
    validating("template", "object.spec.containers.size() == 2 && object.metadata.labels.app == 'web'"),
    validating("missing", "resource.Get('v1', 'configmaps', 'shop', 'none').data.k == 'v'"),
    validating("images", "object.spec.containers[0].image in exceptions.allowedImages"),
    validating("tenants", "resource.Get('v1', 'configmaps', 'a').data.k == 'v'", {}, "NamespacedValidatingPolicy"),
  ];
  const exceptions = [
    exception("excused", "object.metadata.name == 'front'"),
    exception("reported", "true", { reportResult: "pass" }),
    exception("images", "object.kind == 'Pod'", { images: ["nginx"] }),
  ];
  const results = await agreed(
    policies,
    [POD, DEPLOYMENT, CRON_JOB, configMap("settings"), namespace("shop")],
    exceptions,
  );
  expect(new Set(results)).toEqual(new Set(["pass", "fail", "skip", "error", "unmatched"]));
});

test.skipIf(!KYVERNO)("patches give Kyverno's objects", async () => {
  const containers = (...items) =>
    applying(
      `Object{spec: Object.spec{containers: [${items.map((item) => `Object.spec.containers{${item}}`).join()}]}}`,
    );
  const patch = (...operations) => jsonPatch(operations.map((operation) => `JSONPatch{${operation}}`).join());
  const count = (key) => patch(`op: "add", path: "/metadata/labels/${key}", value: variables.count`);
  const mutations = [
    containers('name: "new"', 'name: "log", image: "b"', 'name: "app", env: [Object.spec.containers.env{name: "B"}]'),
    containers('name: "last", image: "c"'),
    containers('name: "log", ports: [Object.spec.containers.ports{containerPort: 81, protocol: "TCP"}]'),
    containers('name: "app", args: ["c"]'),
    applying('Object{spec: Object.spec{nodeSelector: {"a": "b"}}}'),
    applying('Object{metadata: Object.metadata{finalizers: ["a.test/b"], annotations: {"a": "b"}}}'),
    patch('op: "replace", path: "/spec/hostname", value: "a"'),
    patch('op: "add", path: "/spec/none/a", value: "a"'),
    patch('op: "remove", path: "/spec/none"'),
    patch('op: "add", path: "/spec/subdomain", value: "a"', 'op: "test", path: "/kind", value: "Job"'),
    patch('op: "copy", from: "/spec/tolerations/0", path: "/spec/tolerations/-"'),
    patch(
      'op: "move", from: "/spec/containers/0", path: "/spec/containers/2"',
      'op: "remove", path: "/spec/containers/-1"',
    ),
    patch('op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("a.test/b"), value: "c"'),
    [count("first"), count("second")],
  ];
  const variables = [{ name: "count", expression: "string(size(object.metadata.labels))" }];
  const results = await agreed(
    mutations.map((mutation, index) => mutating(`p${index}`, mutation, { variables })),
    [POD],
  );
  expect(results.filter((result) => result === "error")).toHaveLength(4);
  expect(
    await agreed([mutating("a", applying('Object{spec: Object.spec{hostname: "a"}}'))], [DEPLOYMENT, CRON_JOB]),
  ).toEqual(["pass", "pass"]);
});
