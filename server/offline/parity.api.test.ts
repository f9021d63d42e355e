import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FIXTURES } from "../../test/hostnames/fixtures/index.ts";
import { domain } from "../../test/hostnames/objects.ts";
import { gatehouse } from "../../test/run.ts";
import { scratchDir } from "../../test/scratch.ts";
import { startSystem } from "../../test/system.ts";
import { describeFailure, describeViolation } from "../engine/response.ts";
import { lineage, normalize } from "../features/hostnames/model/names.ts";
import { DOMAINS } from "../features/hostnames/model/resources.ts";
import { pathOf } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import { keyOf, resource } from "../kube/object.ts";
import { readObjects } from "../manifests/parse.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const CONFIG = here("testing/config.yaml");
const EXAMPLES = readdirSync(here("../../examples"))
  .filter((name) => name.endsWith(".yaml"))
  .map((name) => here(`../../examples/${name}`));

let system;
beforeAll(async () => {
  system = await startSystem({ config: CONFIG, replicas: 1, controllers: 1 });
  for (const name of ["team-a", "team-b", "exempt"])
    await system.client.create(kinds.Namespace, { metadata: { name } });
});
afterAll(() => system?.stop());

/** Each built-in rule's fixture as objects to create, renamed so that all of them fit in one cluster. */
function builtInFixtures() {
  const fixtures = Object.values(FIXTURES).flat();
  return fixtures.filter(canBeCreated).map(({ held = [], object }, serial) => {
    const domains = held.map(({ name, namespace, sharedWith, delegateTo }) => ({
      ...domain(name),
      metadata: { name: "held", namespace },
      spec: { domainName: name, sharedWith, delegateTo },
    }));
    const renamed = JSON.parse(JSON.stringify([...domains, object]).replace(/example/gi, `$&${serial}`));
    for (const [index, { metadata }] of renamed.entries()) metadata.name = `f${serial}-${index}-${metadata.name}`;
    return renamed;
  });
}

async function create(object) {
  const { apiVersion, kind, metadata } = object;
  const path = pathOf(resource(apiVersion, kind), { namespace: metadata.namespace });
  // Only Domains are stored: a route that was admitted must not stand in the way of another fixture's Domain.
  const query = kind === "Domain" ? {} : { dryRun: "All" };
  const reply = await system.client.send({ method: "POST", path, query, body: object });
  if (kind === "Domain" && reply.status === 201) {
    await expect.poll(async () => (await system.client.get(DOMAINS, metadata)).status?.conditions).toBeDefined();
  }
  return { id: `${kind} ${keyOf(metadata)}`, ...reply };
}

/** Creates each group's objects one by one, Domains first and shortest name first, which is the order of `check`. */
async function createAll(groups) {
  const turnOf = ({ kind, spec, metadata }) =>
    kind === "Domain" ? lineage(normalize(spec?.domainName || metadata.name)).length : 1000;
  const replies = [];
  for (const turn of new Set(
    groups
      .flat()
      .map(turnOf)
      .toSorted((a, b) => a - b),
  )) {
    const waiting = groups.map((group) => group.filter((it) => it.kind !== "Namespace" && turnOf(it) === turn));
    const work = async () => {
      while (waiting.length > 0) for (const object of waiting.pop()) replies.push(await create(object));
    };
    await Promise.all(Array.from({ length: 8 }, work));
  }
  return replies;
}

/** `check` does not apply schemas, so it is not compared on what they refuse before any validating rule runs. */
function canBeCreated({ offSchema, held = [], object: { metadata, spec } }) {
  const hasTwoClasses = spec?.ingressClassName && metadata.annotations?.["kubernetes.io/ingress.class"];
  return !offSchema && !hasTwoClasses && !held.some(({ sharedWith }) => sharedWith?.includes("*"));
}

/** Each rule's lines keep their order. Which rule is first depends on which entry answered first. */
function byRule(lines) {
  const ruleOf = (line) => /\[([\w-]+)\/[\w-]+\]$/.exec(line)?.[1] ?? "";
  return lines.toSorted((a, b) => alphabetically(ruleOf(a), ruleOf(b)));
}

/** What the API server would say if it agreed with a result. */
function expectedOf({ verdict, violations, failures, warnings }) {
  const lines = (wanted) => [
    ...violations.filter(wanted).map(describeViolation),
    ...failures.filter(wanted).map(describeFailure),
  ];
  return {
    status: { admitted: 201, refused: 403, undecided: 500 }[verdict],
    problems: byRule(lines(({ mode }) => mode === "enforce")),
    warnings: [...warnings, ...lines(({ mode }) => mode === "warn")].toSorted(alphabetically),
  };
}

test("check and the API server give the same verdict and message on every fixture and example", async () => {
  const files = [...EXAMPLES, here("testing/objects.yaml")];
  const groups = [(await Promise.all(files.map(readObjects))).flat(), ...builtInFixtures()];
  const fixtureFile = join(scratchDir(), "fixtures.json");
  writeFileSync(fixtureFile, JSON.stringify({ apiVersion: "v1", kind: "List", items: groups.slice(1).flat() }));
  const flags = ["--config", CONFIG, "--as-group", "system:masters", "-o", "json"];
  const report = JSON.parse((await gatehouse("check", ...flags, ...files, fixtureFile)).stdout);
  expect(report.errors).toEqual([]);
  const results = new Map(report.results.map((result) => [`${result.kind} ${keyOf(result)}`, result]));

  const declared = groups.flat().filter(({ kind }) => kind === "Namespace");
  const implied = [...new Set(groups.flat().flatMap(({ metadata }) => metadata.namespace ?? []))];
  for (const { metadata } of [...declared, ...implied.map((name) => ({ metadata: { name } }))]) {
    await system.client.send({ method: "POST", path: pathOf(kinds.Namespace), body: { metadata } });
  }
  const replies = await createAll(groups);

  for (const { id, status, body, warnings } of replies) {
    const [, said] = /^admission webhook ".+?" denied the request: (.*)$/s.exec(body.message ?? "") ?? [];
    const listed = (said ?? body.message)?.replace(/\n\n[\w-]+:(?=\n)/g, "").replace(/^\d+ problems:\n- /, "");
    const problems = byRule(listed?.split("\n- ") ?? []);
    // The API server has deprecation warnings of its own.
    const ours = warnings.filter((warning) => !/is deprecated[;,] /.test(warning)).toSorted(alphabetically);
    expect.soft({ status, problems, warnings: ours }, id).toEqual(expectedOf(results.get(id)));
  }

  // Agreement means little unless every rule, and every verdict, had its turn.
  const spoke = new Set(report.results.flatMap((it) => [...it.violations, ...it.failures].map(({ rule }) => rule)));
  expect(spoke).toEqual(
    new Set([
      "allowed-registries",
      "by-user",
      "conditional",
      "domain-conflict",
      "domain-name",
      "gateway-listeners",
      "hostname-ownership",
      "hostname-required",
      "only-warns",
      "required-labels",
      "throws",
    ]),
  );
  expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([201, 403, 500]));
  expect(results.get("ConfigMap team-b/misses-condition").verdict).toBe("admitted");
  expect(results.get("ConfigMap team-a/reinvoked").verdict).toBe("refused");
});

test("the API server applies a mutator's patch, and keeps an integer above 2^53 in a list that was reordered", async () => {
  const input = `
    apiVersion: v1
    kind: Pod
    metadata: { name: shuffled, namespace: team-a }
    spec:
      containers: [{ name: app, image: nginx }]
      nodeSelector: { shuffle: me }
      tolerations:
        - { key: patient, operator: Exists, effect: NoExecute, tolerationSeconds: 9007199254740993 }
        - { key: other, operator: Exists }`;
  const { stdout } = await system.kubectl(["create", "--dry-run=server", "-o", "json", "-f", "-"], { input });
  const { spec } = JSON.parse(stdout);
  expect(stdout).toContain('"tolerationSeconds": 9007199254740993');
  expect(spec.tolerations[0].key).toBe("first");
  expect(spec.tolerations.at(-1).key).toBe("patient");
  expect(spec.nodeSelector).toEqual({ "example.com/shuffled": "yes" });
  expect(spec.containers[0].resources.requests).toEqual({ cpu: "100m", memory: "128Mi" });
});

test("the registry example sees an ephemeral container that is added to a pod", async () => {
  const metadata = { namespace: "team-a", name: "debugged" };
  await system.client.create(kinds.Pod, { metadata, spec: { containers: [{ name: "app", image: "nginx" }] } });
  const debug = (image) => {
    const patch = { spec: { ephemeralContainers: [{ name: "debug", image }] } };
    return system.client.patch(kinds.Pod, metadata, "strategic", patch, { subresource: "ephemeralcontainers" });
  };
  await expect(debug("evil.test/shell")).rejects.toThrow('spec.ephemeralContainers[0].image = "evil.test/shell"');
  await expect(debug("busybox")).resolves.toMatchObject({ spec: { ephemeralContainers: [{ image: "busybox" }] } });
});

function alphabetically(a, b) {
  return a.localeCompare(b);
}
