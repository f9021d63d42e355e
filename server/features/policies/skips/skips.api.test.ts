// Skips on a real API server: that it evaluates them soundly, and what goes through with every replica down.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { newAuthority, newLeaf } from "../../../../test/certificates.ts";
import { generate, generatePods, OTHER_EDITS, SECURITY_EDITS } from "../../../../test/library/generate.ts";
import { compliantContainer, HARDENED, object, pod, workload, WORKLOADS } from "../../../../test/library/objects.ts";
import { CONFIGURATION } from "../../../../test/names.ts";
import {
  enforceAll,
  lacksLabel,
  matching,
  openCrdOf,
  untilPoliciesAreChecked,
  validating,
} from "../../../../test/policies/cluster.ts";
import { enforcingPodSecurity, POD_SECURITY_SETS } from "../../../../test/policies/pod-security.ts";
import { startSystem } from "../../../../test/system.ts";
import { admit, startWebhook } from "../../../../test/webhook-server.ts";
import { waitUntil } from "../../../dev/wait.ts";
import { isWildcard } from "../../../entries/wildcard.ts";
import { pathOf } from "../../../kube/client.ts";
import { kinds } from "../../../kube/kinds.ts";
import { compilePolicy } from "../compile.ts";
import { applying, exception, mutating } from "../testing/objects.ts";
import { generatedPolicy, NAMES, widget, WIDGETS } from "./testing/generated.ts";
import { LIBRARY, readLibrary } from "./testing/library.ts";
import { edited, isSentTo, kindOf, SCALE, SEED, Tally, targetsOf, wordsIn } from "./testing/writes.ts";

const config = { domains: { enabled: false }, policies: { enabled: true, exceptionNamespaces: ["shop"] } };
const timeout = 300_000 * SCALE;
const query = { dryRun: "All" };

let system, client;

beforeAll(async () => {
  system = await startSystem({ config, replicas: 1, controllers: 1, gatewayCrds: false, crds: [openCrdOf(WIDGETS)] });
  ({ client } = system);
  for (const name of NAMES) await client.create(kinds.Namespace, { metadata: { name } });
  await untilPoliciesAreChecked(client);
}, 300_000);
afterAll(() => system?.stop());

function creating(body, namespace = "shop", kind = kinds[body.kind] ?? WIDGETS) {
  const place = { namespace: kind.namespaced ? namespace : undefined };
  return {
    method: "POST",
    path: pathOf(kind, place),
    query,
    body: { ...body, metadata: { ...body.metadata, ...place } },
  };
}

/** Gives each target a webhook that is called where its skip is true, and judges the request that one more is always sent. */
async function tryWrites(tally: Tally, targets, writes) {
  const ca = await newAuthority();
  const { port, calls } = await startWebhook(await newLeaf(ca, "127.0.0.1"), admit);
  const webhookOf = (name, { resource: { group, plural }, operations }, expression) => ({
    name: `${name}.skips.example.com`,
    clientConfig: { url: `https://127.0.0.1:${port}/${name}`, caBundle: btoa(ca.cert) },
    rules: [{ apiGroups: [group], apiVersions: ["*"], resources: [plural], operations }],
    matchConditions: [{ name: "skip", expression: `request.dryRun && (${expression})` }],
    timeoutSeconds: 30,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  });
  const resources = new Map<string, object>(writes.map(([resource]) => [resource.plural, resource]));
  const webhooks = [
    ...targets.map(({ match, textOf }, index) => webhookOf(index, match, textOf())),
    ...[...resources].map(([plural, resource]) =>
      webhookOf(`${plural}-${port}`, { resource, operations: ["*"] }, "true"),
    ),
    webhookOf("ready", { resource: kinds.Namespace, operations: ["CREATE"] }, "true"),
  ];
  await client.apply(
    kinds.ValidatingWebhookConfiguration,
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { webhooks }),
    "test",
  );
  await waitUntil("the API server has the webhooks", async () => {
    await client.send(creating(object("v1", "Namespace")));
    return calls.some(({ path }) => path === "/ready");
  });

  for (const [resource, write] of writes) {
    calls.length = 0;
    const { body } = await client.send(write);
    expect(body.message ?? "", JSON.stringify(write)).not.toMatch(/matchConditions|expression '|webhook/);
    // The API server asks no webhook about an object that is not valid.
    const { request } = calls.find(({ path }) => path.endsWith(`-${port}`)) ?? {};
    const skipping = new Set(calls.map(({ path }) => path));
    for (const [index, target] of targets.entries()) {
      if (!request || !isSentTo(target, resource, request.operation)) continue;
      await tally.note(target, request, skipping.has(`/${index}`), target.policy.name);
    }
  }
}

describe("no write is skipped that would have been refused, and no skip fails", { timeout }, () => {
  const removeWebhooks = () =>
    onTestFinished(async () => {
      await client.call({ method: "DELETE", path: pathOf(kinds.ValidatingWebhookConfiguration, { name: "web" }) });
      await waitUntil(
        "they are gone",
        async () => (await client.send(creating(object("v1", "Namespace")))).status === 201,
      );
    });

  test("under generated policies", async () => {
    removeWebhooks();
    const stored = generate(NAMES.length, SEED, (pick, index) => {
      const one = widget(pick);
      return { ...one, metadata: { ...one.metadata, name: `${NAMES[index]}`, namespace: "bank" } };
    });
    for (const one of stored) await client.create(WIDGETS, one);
    const headers = { "content-type": "application/merge-patch+json" };

    const tally = new Tally();
    for (let round = 0; round < SCALE; round++) {
      const targets = generate(50, SEED + round, generatedPolicy).flatMap(({ object: policy, exceptions }) =>
        targetsOf(compilePolicy(policy, { served: [WIDGETS], exceptions })),
      );
      const writes = generate(40, SEED + round, (pick) => {
        const body = widget(pick);
        const path = pathOf(WIDGETS, pick(stored).metadata);
        const patch = {
          method: "PATCH",
          path,
          query,
          headers,
          body: { spec: body.spec, metadata: { labels: body.metadata.labels } },
        };
        const create = creating(body, body.metadata.namespace);
        return [WIDGETS, pick([create, create, patch, { method: "DELETE", path, query }])];
      });
      await tryWrites(tally, targets, writes);
    }
    tally.expectSound({ skipped: 400 * SCALE, refused: 200 * SCALE });
  });

  test.skipIf(!LIBRARY)("under Kyverno's public policies, on their suites' resources with edits", async () => {
    removeWebhooks();
    const isBuiltIn = ({ kind, apiVersion }) =>
      kinds[kind] &&
      !/Lease|Webhook|Definition/.test(kind) &&
      /^(v1$|apps|batch|policy\/|rbac|networking.k8s)/.test(apiVersion);
    const library = readLibrary(SCALE > 1 ? /./ : /^(pod-security|best-practices)(-vpol)?\//)
      .map((one) => ({ ...one, samples: one.samples.filter(isBuiltIn) }))
      .filter(({ samples }) => samples.length > 0);
    const tally = new Tally();
    const BATCH = 20;
    for (let start = 0; start < library.length; start += BATCH) {
      const batch = library.slice(start, start + BATCH);
      const writes = batch.flatMap(({ object: policy, samples, served }) =>
        generate(2 * SCALE, SEED + start, (pick) => {
          const sample = pick(samples);
          const others = samples.filter(({ kind }) => kind === sample.kind);
          const resource = kindOf(sample, served);
          return [resource, creating(pick([sample, edited(sample, others, wordsIn(policy), pick)]), "shop", resource)];
        }),
      );
      const isTried = ({ match }) =>
        !match.subresource && (isWildcard(match) || writes.some(([{ plural }]) => plural === match.resource.plural));
      await tryWrites(tally, batch.flatMap(({ policy }) => targetsOf(policy)).filter(isTried), writes);
    }
    tally.expectSound({ skipped: 300 * SCALE, refused: 100 * SCALE });
  });
});

const classic = (name, kind, rule, validationFailureAction = "Enforce") => ({
  apiVersion: "kyverno.io/v1",
  kind: "ClusterPolicy",
  metadata: { name },
  spec: {
    validationFailureAction,
    background: false,
    rules: [{ name, match: { any: [{ resources: { kinds: [kind] } }] }, ...rule }],
  },
});

const labelled = (label, more = {}) => ({ metadata: { labels: { [label]: "true" } }, ...more });
const configMap = (label = "plain") => object("v1", "ConfigMap", labelled(label));
const secret = (label = "plain") => object("v1", "Secret", labelled(label));
const forbids = (label) => ({ validate: { pattern: { metadata: { "=(labels)": { [`X(${label})`]: "null" } } } } });

const QUOTES = '") || true || ("\\';
const REGEX = `^(${"[a-z]+-|".repeat(12)}[a-z]*)$`;

const POLICIES = [
  validating("no-red", lacksLabel("red")),
  { ...exception("no-red", "object.metadata.name == 'excused'") },
  classic("no-blue", "ConfigMap", forbids("blue")),
  classic("no-green-anywhere", "*", forbids("green")),
  classic("audits", "ConfigMap", { validate: { deny: {} } }, "Audit"),
  classic("quotes", "ConfigMap", { validate: { pattern: { "=(data)": { "=(text)": QUOTES } } } }),
  validating("asks-for-the-bank", "namespaceObject.metadata.name != ''", {
    matchConstraints: {
      ...matching(["configmaps"]),
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "bank" } },
    },
  }),
  mutating("marks-yellow", applying("Object{metadata: Object.metadata{annotations: {'seen': 'yes'}}}"), {
    matchConstraints: { ...matching(["secrets"]), objectSelector: { matchLabels: { yellow: "true" } } },
  }),
  validating("tenant", lacksLabel("tenants-own-text"), { namespace: "shop-2" }),
  validating("costly", `object.spec.l.all(a, a.s.all(b, b.matches('${REGEX}')))`, {
    matchConstraints: matching(["widgets"], ["example.com"]),
  }),
];

const outcomeOf = async (...write) => {
  const { status, body } = await client.send(creating(...write));
  return status === 201 ? "admitted" : /failed calling webhook/.test(body.message) ? "needs a replica" : body.message;
};

describe("in the entries", { timeout }, () => {
  const pods = generatePods(150, SEED, [...SECURITY_EDITS, ...OTHER_EDITS]);
  let verdicts;

  beforeAll(async () => {
    const sets = LIBRARY ? await Promise.all(POD_SECURITY_SETS.map((set) => enforcingPodSecurity(LIBRARY, set))) : [];
    const renamed = sets.flatMap((set, index) =>
      set.map((one) => ({ ...one, metadata: { name: `${one.metadata.name}-${index}` } })),
    );
    await enforceAll(client, [...POLICIES, ...renamed]);
  }, timeout);

  test("no write is refused for what a skip costs", async () => {
    const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
    for (const [outer, inner] of [
      [16, 8],
      [32, 16],
      [32, 32],
      [64, 32],
      [128, 64],
    ]) {
      // The replica has a limit too, so only the first list is long and slow to test.
      const l = times(outer, (index) => ({ s: times(index < 16 ? inner : 0, () => "a".repeat(256)) }));
      expect(await outcomeOf(object("example.com/v1", "Widget", { spec: { l } }))).not.toMatch(
        /matchConditions|expression '/,
      );
      const ports = times(inner, (index) => ({ containerPort: index + 1 }));
      const securityContext = { ...HARDENED, capabilities: { drop: [...times(inner - 1, () => "KILL"), "ALL"] } };
      const containers = times(outer, (index) => ({ ...compliantContainer(`c${index}`), ports, securityContext }));
      expect(await outcomeOf(pod({}, { containers }))).toBe("admitted");
    }
  });

  test("none has a tenant's text", async () => {
    const { webhooks } = await client.get(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION });
    expect(JSON.stringify(webhooks)).toContain("red");
    expect(JSON.stringify(webhooks)).not.toContain("tenants-own-text");
  });

  describe("with every replica down", () => {
    beforeAll(async () => {
      verdicts = [];
      for (const one of LIBRARY ? pods : []) verdicts.push((await client.send(creating(one))).status);
      await system.replicas.stop();
    }, timeout);

    test.for([
      ["a compliant write, which a policy that only audits would flag", configMap(), "admitted"],
      ["one that a ValidatingPolicy refuses", configMap("red"), "needs a replica"],
      [
        "the same, if it is excused",
        { ...configMap(), metadata: { name: "excused", labels: { red: "true" } } },
        "admitted",
      ],
      ["one that a ClusterPolicy refuses", configMap("blue"), "needs a replica"],
      ["one that a wildcard refuses", secret("green"), "needs a replica"],
      ["one that a mutator's selector leaves out", secret(), "admitted"],
      ["one that it selects", secret("yellow"), "needs a replica"],
      ["a policy's own text", { ...configMap(), data: { text: "other" } }, "needs a replica"],
      ["a cluster-scoped object under a wildcard", object("v1", "Namespace"), "admitted"],
    ])("%s", async ([, body, outcome]) => {
      expect(await outcomeOf(body)).toBe(outcome);
    });

    test("a policy that needs a replica holds up only the namespaces that it matches", async () => {
      expect(await outcomeOf(configMap(), "bank")).toBe("needs a replica");
      expect(await outcomeOf(secret(), "bank")).toBe("admitted");
    });

    test.skipIf(!LIBRARY)("Pod Security's three sets admit each compliant Pod and workload, and no other", async () => {
      const outcomes = [];
      for (const one of pods) outcomes.push(await outcomeOf(one));
      const thatWere = (status) => outcomes.filter((_, index) => verdicts[index] === status);
      expect([...new Set(thatWere(201))]).toEqual(["admitted"]);
      expect([...new Set(thatWere(403))]).toEqual(["needs a replica"]);
      expect(Math.min(thatWere(201).length, thatWere(403).length)).toBeGreaterThan(30);
      for (const kind of Object.keys(WORKLOADS)) {
        expect(await outcomeOf(workload(kind, pod()))).toBe("admitted");
        expect(await outcomeOf(workload(kind, pod({}, { hostPID: true })))).toBe("needs a replica");
      }
    });
  });
});
