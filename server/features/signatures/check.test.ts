// The rule and both languages, through `gatehouse check` and `gatehouse test`.
import { beforeAll, describe, expect, test, vi } from "vitest";
import { gatehouseInProcess } from "../../../test/in-process.ts";
import { streamOf } from "../../../test/policies/kyverno-cli.ts";
import { program } from "../../../test/programs/programs.ts";
import { run } from "../../../test/run.ts";
import { folderOf } from "../../../test/scratch.ts";
import { deploymentWith, newSigner, podWith } from "../../../test/signatures/quick.ts";
import { ALICE, CAN_SIGN, startRig } from "../../../test/signatures/rig.ts";
import { ISSUER } from "../../../test/signatures/sigstore.ts";
import { compilePolicy } from "../policies/compile.ts";
import { servedAmong } from "../policies/offline/served.ts";
import { classicPolicy, imagePolicy, keysOf } from "./testing/policies.ts";

const KYVERNO = program("kyverno");
const SCAN = "https://example.com/scan";
let rig, a, b, all, images;

beforeAll(async () => {
  if (!CAN_SIGN) return;
  rig = await startRig();
  [a, b] = [newSigner(rig.registry), newSigner(rig.registry)];
  all = `${rig.registry.host}/*`;
  const push = (name) => rig.registry.push(name, "v1", { User: name });
  images = {
    unsigned: await push("unsigned"),
    "by-a": await a.sign(await push("by-a"), { stage: "live" }),
    "by-b": await b.sign(await push("by-b")),
    both: await b.sign(await a.sign(await push("both"))),
    clean: await a.attest(await a.sign(await push("clean")), SCAN, { critical: 0 }),
    dirty: await a.attest(await a.attest(await push("dirty"), SCAN, { critical: 0 }), SCAN, { critical: 2 }),
    keyless: await rig.signed("keyless", { format: "tag" }),
  };
  // Not the logins of whoever runs the tests.
  vi.stubEnv("DOCKER_CONFIG", rig.dir);
  return () => (vi.unstubAllEnvs(), rig.stop());
}, 60_000);

const yaml = (...objects) => streamOf(objects);
const configMap = (name, data) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "shop" },
  data,
});
const named = (object, name) => ({ ...object, metadata: { ...object.metadata, name } });
const pods = (form = "tagged") => Object.entries(images).map(([name, image]) => named(podWith(image[form]), name));

function check({ policies = [], config = {}, objects = pods(), old }, ...args) {
  const whole = { signatures: { trustedRoot: rig.sigstore.trustedRoot }, ...config };
  const files = { "config.yaml": yaml(whole), "policies.yaml": yaml(...policies), "in.yaml": yaml(...objects) };
  const cwd = folderOf({ ...files, "old.yaml": yaml(...(old ?? [])) });
  const flags = [
    ...(policies.length > 0 ? ["--policies", "policies.yaml"] : []),
    ...(old ? ["--old", "old.yaml"] : []),
  ];
  return gatehouseInProcess(["check", "--config", "config.yaml", ...flags, "in.yaml", ...args], { cwd });
}

async function resultsOf(input) {
  const { stdout, stderr } = await check(input, "--registry", "--show-mutations", "-o", "json");
  expect(stderr).toBe("");
  return JSON.parse(stdout).results;
}

/** The names of those that are admitted. All others must be refused, and not undecided. */
async function admitted(input): Promise<string> {
  const results = await resultsOf(input);
  expect(results.flatMap(({ failures }) => failures)).toEqual([]);
  return results.flatMap(({ verdict, name }) => (verdict === "admitted" ? name : [])).join(" ");
}

const withRule = (options) => ({ rules: { "signed-images": { images: [all], ...options } } });

describe.skipIf(!CAN_SIGN)("signed-images", () => {
  test.for([
    ["any of its keys", () => ({ keys: [a.pem, b.pem.replaceAll("\n", "\r\n")] }), "by-a by-b both clean"],
    ["an identity", () => ({ keyless: [{ issuer: ISSUER, subject: "*@example.com" }] }), "keyless"],
    ["a part of an identity", () => ({ keyless: [{ issuer: ISSUER, subject: "alice" }] }), ""],
    ["the log", () => ({ keys: [a.pem], requireLog: true }), ""],
    [
      "a condition",
      () => ({
        keys: [a.pem],
        attestations: [{ type: SCAN, condition: "predicate.critical == 0 && now > timestamp(0)" }],
      }),
      "clean",
    ],
    [
      "a condition that fails",
      () => ({ keys: [a.pem], attestations: [{ type: SCAN, condition: "predicate.absent" }] }),
      "",
    ],
  ])("with %s", async ([, options, expected]) => {
    expect(await admitted({ config: withRule(options()) })).toBe(expected);
  });

  test("changes nothing and asks for no digest unless it enforces", async () => {
    const [good, bad] = await resultsOf({
      config: withRule({ keys: [a.pem], mode: "warn" }),
      objects: [pods()[1], pods()[0]],
    });
    expect([good.violations, good.mutations ?? [], bad.violations]).toMatchObject([[], [], [{ code: "signature" }]]);
  });

  test("leaves an old Pod editable", async () => {
    const [old] = pods();
    const edited = { ...old, metadata: { ...old.metadata, labels: { a: "b" } } };
    expect(await admitted({ config: withRule({ keys: [a.pem] }), old: [old], objects: [edited] })).toBe("unsigned");
  });

  test("without --registry, says what it did not verify, as policies do", async () => {
    const objects = pods().slice(0, 1);
    const inputs = [
      { config: withRule({ keys: [a.pem] }) },
      { policies: [classicPolicy({ imageReferences: [all], attestors: [keysOf(a.pem)] })] },
      { policies: [imagePolicy(all, { key: { data: a.pem } })] },
    ];
    for (const input of inputs) {
      const said = expect.stringContaining(`${images.unsigned.tagged} was not verified`);
      expect(await check({ ...input, objects })).toMatchObject({ status: 0, stdout: said });
    }
  });

  // `check` also fails a rule whose skipIf would have hidden what it did.
  test("knows a listed image by each of its spellings, and no other", async () => {
    const inside = [
      "Ghcr.io/acme/a",
      "ghcr.io:443/acme/a",
      "ghcr.io./acme/a",
      "nginx",
      "registry-1.docker.io/nginx",
      "index.docker.io/library/nginx:1",
    ];
    const outside = ["ghcr.io/acme-evil/a", "ghcr.io.evil.example/acme/a", "acme/nginx"];
    const config = withRule({ images: ["ghcr.io/acme", "docker.io/library/ngin*"], keys: [a.pem] });
    const objects = [...inside, ...outside].map((image, index) => named(podWith(image), `pod-${index}`));
    const { results } = JSON.parse((await check({ config, objects }, "-o", "json")).stdout);
    expect(results.map(({ warnings }) => warnings.length)).toEqual([...inside.map(() => 1), ...outside.map(() => 0)]);
  });

  test.for([
    [{ keys: ["gcpkms://projects/p"] }, "cosign public-key"],
    [{}, "expected keys or keyless"],
    [{ keys: ["k8s://key"], images: ["nginx*"] }, "images[0]"],
    [{ keys: ["k8s://key"], images: ["ghcr.io/acme/app:v1"] }, "with no tag"],
    [{ keys: ["k8s://key"], attestations: [{ type: "vuln", condition: "1 +" }] }, "attestations[0].condition"],
  ])("refuses the options %j", async ([options, cause]) => {
    expect(await check({ config: withRule(options) })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(cause),
    });
  });
});

const isClean = { all: [{ key: "{{ critical }}", operator: "Equals", value: 0 }] };
const scanBy = (more) => ({ attestations: [{ name: "scan", type: SCAN, attestors: [keysOf(a.pem)], ...more }] });
const denyUnclean = {
  message: "No.",
  deny: { conditions: { any: [{ key: "{{ scan.critical }}", operator: "Equals", value: 0 }] } },
};

function keyless(identity) {
  const { root: roots, rekor, ctlog } = rig.sigstore.pems;
  const witnesses = { rekor: { url: rig.sigstore.url, pubkey: rekor }, ctlog: { pubkey: ctlog } };
  return { attestors: [{ entries: [{ keyless: { roots, issuer: ISSUER, ...witnesses, ...identity } }] }] };
}

/** Each entry of `verifyImages`, and the images that it admits. */
const ENTRIES = {
  "one-key": [() => ({ attestors: [keysOf(a.pem)] }), "by-a both clean"],
  "every-entry": [() => ({ attestors: [keysOf(a.pem, b.pem)] }), "both"],
  "every-set": [() => ({ attestors: [keysOf(a.pem), keysOf(b.pem)] }), "both"],
  "every-key-in-a-text": [() => ({ attestors: [keysOf(a.pem + b.pem)] }), "both"],
  count: [() => ({ attestors: [{ ...keysOf(a.pem + b.pem), count: 1 }] }), "by-a by-b both clean"],
  nested: [
    () => ({
      attestors: [{ entries: [{ attestor: { ...keysOf(a.pem, b.pem), count: 1 } }, ...keysOf(b.pem).entries] }],
    }),
    "by-b both",
  ],
  annotations: [
    () => ({ attestors: [{ entries: [{ ...keysOf(a.pem).entries[0], annotations: { stage: "live" } }] }] }),
    "by-a",
  ],
  repository: [() => ({ attestors: [keysOf(a.pem)], repository: `${rig.registry.host}/both` }), "both"],
  skipped: [() => ({ attestors: [keysOf(b.pem)], skipImageReferences: ["*/unsigned*"] }), "unsigned by-b both"],
  attestation: [() => scanBy({}), "clean dirty"],
  conditions: [() => scanBy({ conditions: [isClean] }), "clean"],
  deny: [() => ({ ...scanBy({}), validate: denyUnclean }), ""],
  wildcard: [
    () => keyless({ subject: "*@example.com", additionalExtensions: { githubWorkflowTrigger: "pu*" } }),
    "keyless",
  ],
  "part-of-a-subject": [() => keyless({ subject: "alice" }), ""],
  "regular-expression": [() => keyless({ subjectRegExp: "^alice@" }), "keyless"],
  extension: [() => keyless({ subject: ALICE, additionalExtensions: { githubWorkflowTrigger: "schedule" } }), ""],
};

describe.skipIf(!CAN_SIGN)("verifyImages", () => {
  const policyOf = (name) => named(classicPolicy({ imageReferences: [all], ...ENTRIES[name][0]() }), name);

  test.for(Object.keys(ENTRIES))("%s", async (name) => {
    expect(await admitted({ policies: [policyOf(name)] })).toBe(ENTRIES[name][1]);
  });

  test.skipIf(!KYVERNO)("Kyverno admits the same images", { timeout: 120_000 }, async () => {
    const cwd = folderOf({
      "policies.yaml": yaml(...Object.keys(ENTRIES).map(policyOf)),
      "in.yaml": yaml(...pods("pinned")),
    });
    const args = [
      "apply",
      "policies.yaml",
      "--resource",
      "in.yaml",
      "--registry",
      "--policy-report",
      "--output-format=json",
    ];
    const { stdout, stderr } = await run(KYVERNO, args, { cwd, env: rig.env });
    const { results } = JSON.parse(/\{"kind":"ClusterReport".*/.exec(stdout)?.[0] ?? expect.fail(stdout + stderr));
    // Its second pass reads one annotation, in which the policies overwrite each other's verdicts.
    const firstPass = results.filter(({ message }) => !message.startsWith("unverified image"));
    const isRefused = (policy, name) =>
      firstPass.some(
        (one) => one.policy === policy && one.resources[0].name === name && ["fail", "error"].includes(one.result),
      );
    const theirs = Object.keys(ENTRIES).map((policy) => [
      policy,
      Object.keys(images)
        .filter((name) => !isRefused(policy, name))
        .join(" "),
    ]);
    expect(theirs, stderr).toEqual(Object.entries(ENTRIES).map(([policy, [, expected]]) => [policy, expected]));
    expect(rig.escapes()).toEqual([]);
  });

  test("the older fields", async () => {
    const policy = classicPolicy({ image: all, issuer: ISSUER, subject: ALICE });
    expect(await admitted({ policies: [policy] })).toBe("keyless");
  });

  test("a key from a ConfigMap, and a subject that comes out empty", async () => {
    const context = [{ name: "trust", configMap: { name: "trust", namespace: "shop" } }];
    const policies = (entry) => [
      classicPolicy({ imageReferences: [all], ...entry }, { context }),
      configMap("trust", { key: b.pem, subject: "" }),
    ];
    expect(await admitted({ policies: policies({ attestors: [keysOf("{{ trust.data.key }}")] }) })).toBe("by-b both");
    const results = await resultsOf({ policies: policies(keyless({ subject: "{{ trust.data.subject }}" })) });
    expect(results.at(-1)).toMatchObject({ verdict: "undecided" });
  });

  test("pins a workload, but not a ReplicaSet that has a controller, nor an image that an update leaves alone", async () => {
    const { tagged, digest } = images["by-a"];
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "Deployment", name: "web", uid: "1", controller: true }];
    const owned = { ...deploymentWith(tagged), kind: "ReplicaSet", metadata: { name: "web", ownerReferences } };
    const [old] = pods();
    const objects = [deploymentWith(tagged), owned, { ...old, metadata: { ...old.metadata, labels: {} } }];
    const results = await resultsOf({ policies: [policyOf("one-key")], objects, old: [old] });
    expect(results.map((one) => [one.verdict, JSON.stringify(one).includes("@sha256:")])).toEqual([
      ["admitted", true],
      ["admitted", false],
      ["admitted", false],
    ]);
    expect(JSON.stringify(results[0])).toContain(`${tagged}@${digest}`);
  });

  test.for([
    [{ mutateDigest: false }, "refused"],
    [{ mutateDigest: false, verifyDigest: false }, "admitted"],
    [{ attestors: [] }, "refused"],
    [{ attestors: [], required: false }, "admitted"],
  ])("a signed tag under %j is %s", async ([fields, verdict]) => {
    const policy = classicPolicy({ imageReferences: [all], attestors: [keysOf(a.pem)], ...fields });
    expect(await resultsOf({ policies: [policy], objects: [pods()[1]] })).toMatchObject([{ verdict }]);
  });

  test.for([
    ["Enforce", { action: "Audit", namespaces: ["dev"] }],
    ["Audit", { action: "Enforce", namespaces: ["shop"] }],
  ])("under %s with an override, it pins everywhere and refuses only where it enforces", async ([usual, override]) => {
    const policy = policyOf("one-key");
    Object.assign(policy.spec, { validationFailureAction: usual, validationFailureActionOverrides: [override] });
    const objects = ["shop", "dev"].flatMap((namespace) =>
      pods()
        .slice(0, 2)
        .map((pod) => ({ ...pod, metadata: { ...pod.metadata, namespace } })),
    );
    const results = await resultsOf({ policies: [policy], objects });
    expect(
      results.map((one) => [one.verdict, one.violations.length, JSON.stringify(one).includes("@sha256:")]),
    ).toEqual([
      ["refused", 1, false],
      ["admitted", 0, true],
      ["admitted", 1, false],
      ["admitted", 0, true],
    ]);
  });

  test("imageExtractors", async () => {
    const rule = {
      match: { any: [{ resources: { kinds: ["ConfigMap"] } }] },
      imageExtractors: { ConfigMap: [{ path: "/data/image" }] },
    };
    const policy = classicPolicy({ imageReferences: [all], attestors: [keysOf(b.pem)] }, rule);
    const objects = ["by-a", "by-b"].map((name) => configMap(name, { image: images[name].tagged }));
    expect(await admitted({ policies: [policy], objects })).toBe("by-b");
  });

  test("gatehouse test asks a registry only with --registry", async () => {
    const results = [
      ["by-a", "pass"],
      ["by-b", "fail"],
    ].map(([name, result]) => ({ policy: "one-key", rule: "signed", kind: "Pod", resources: [name], result }));
    const suite = {
      apiVersion: "cli.kyverno.io/v1alpha1",
      kind: "Test",
      policies: ["policy.yaml"],
      resources: ["in.yaml"],
      results,
    };
    const cwd = folderOf({
      "kyverno-test.yaml": yaml(suite),
      "policy.yaml": yaml(policyOf("one-key")),
      "in.yaml": yaml(...pods()),
    });
    const options = { cwd };
    expect(await gatehouseInProcess(["test", ".", "--registry"], options)).toMatchObject({ status: 0 });
    expect(await gatehouseInProcess(["test", "."], options)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("--registry"),
    });
  });
});

describe.skipIf(!CAN_SIGN)("ImageValidatingPolicy", () => {
  const byA = () => ({ key: { data: a.pem } });
  const demanding = (expression) => ({ validations: [{ expression: `images.containers.all(image, ${expression})` }] });
  const identities = (...list) => ({
    keyless: { identities: list.map((one) => ({ issuer: ISSUER, ...one })) },
    ctlog: {},
  });
  const scanned =
    "verifyAttestationSignatures(image, attestations.scan, [attestors.ours]) > 0 && extractPayload(image, attestations.scan).predicate.critical == 0";

  test.for([
    ["a key", () => imagePolicy(all, byA()), "by-a both clean"],
    [
      "a computed key",
      () =>
        imagePolicy(
          all,
          { key: { expression: "variables.key" } },
          { variables: [{ name: "key", expression: JSON.stringify(b.pem) }] },
        ),
      "by-b both",
    ],
    ["annotations", () => imagePolicy(all, { ...byA(), annotations: { stage: "live" } }), "by-a"],
    [
      "a glob that leaves images out",
      () => imagePolicy(`${rig.registry.host}/{by-[!a],both}:*`, byA()),
      "unsigned by-a both clean dirty keyless",
    ],
    [
      "identities",
      () => imagePolicy(all, identities({ subject: "bob" }, { subjectExpression: "'^alice@'" })),
      "keyless",
    ],
    ["a subject, which is no wildcard", () => imagePolicy(all, identities({ subject: "*" })), ""],
    [
      "an attestation",
      () =>
        imagePolicy(all, byA(), { attestations: [{ name: "scan", intoto: { type: SCAN } }], ...demanding(scanned) }),
      "clean",
    ],
    [
      "image data alone, and required",
      () => imagePolicy(all, byA(), demanding("getImageData(image).config.?config.?User != optional.of('both')")),
      "by-a clean",
    ],
    [
      "not required",
      () =>
        imagePolicy(all, byA(), {
          ...demanding("!image.contains('/by-')"),
          validationConfigurations: { required: false },
        }),
      "unsigned both clean dirty keyless",
    ],
    [
      "a digest that is not added",
      () => imagePolicy(all, byA(), { validationConfigurations: { mutateDigest: false } }),
      "",
    ],
  ])("with %s", async ([, policy, expected]) => {
    expect(await admitted({ policies: [policy()] })).toBe(expected);
  });

  test("finds images by an expression", async () => {
    const spec = {
      matchConstraints: {
        resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }],
      },
      images: [{ name: "containers", expression: "[object.data.image]" }],
      matchImageReferences: [{ glob: `${rig.registry.host}/none` }, { expression: "ref.contains('/by-')" }],
    };
    const objects = ["by-a", "by-b", "unsigned"].map((name) => configMap(name, { image: images[name].tagged }));
    expect(await admitted({ policies: [imagePolicy(all, byA(), spec)], objects })).toBe("by-a unsigned");
  });
});

test.skipIf(!CAN_SIGN)(
  "both languages read an image's data, from a private host only if the Config names it",
  async () => {
    const { tagged, digest, pinned } = images.both;
    const context = [
      {
        name: "data",
        imageRegistry: {
          reference: "{{ request.object.spec.containers[0].image }}",
          jmesPath: "[resolvedImage, configData.config.User]",
        },
      },
    ];
    const classic = classicPolicy(
      {},
      {
        context,
        verifyImages: undefined,
        validate: {
          message: "{{ data[0] }} {{ data[1] }}",
          deny: { conditions: { all: [{ key: "{{ data[1] }}", operator: "NotEquals", value: "" }] } },
        },
      },
    );
    const { matchConstraints } = imagePolicy("", {}).spec;
    const messageExpression =
      "[image.GetMetadata(object.spec.containers[0].image)].map(it, it.resolvedImage + ' ' + it.config.config.User)[0]";
    const cel = {
      ...imagePolicy("", {}),
      kind: "ValidatingPolicy",
      spec: { matchConstraints, validations: [{ expression: "false", messageExpression }] },
    };
    const input = { policies: [classic, cel], objects: [podWith(tagged)] };
    const [{ violations }] = await resultsOf({ ...input, config: { signatures: { registries: [rig.registry.host] } } });
    expect(new Set(violations.map(({ message }) => message))).toEqual(
      new Set([`${pinned} both`, `${tagged}@${digest} both`]),
    );
    expect((await resultsOf(input))[0].failures).toMatchObject([
      { reason: expect.stringContaining("private address") },
    ]);
  },
);

test.skipIf(!CAN_SIGN)("pinning does not take an image out of a policy that names its tag", async () => {
  const exact = Object.values(images).map(({ tagged }) => tagged);
  const image = "request.object.spec.containers[0].image";
  const preconditions = { all: [{ key: `{{ ends_with(${image}, ':v1') }}`, operator: "Equals", value: true }] };
  const matchConditions = [{ name: "tag", expression: "object.spec.containers[0].image.endsWith(':v1')" }];
  const [attestors, cosign] = [[keysOf(b.pem)], { key: { data: b.pem } }];
  const pinsAll = named(classicPolicy({ imageReferences: [all], required: false }), "a-pins-all");
  for (const policies of [
    [classicPolicy({ imageReferences: [all], attestors }, { preconditions })],
    [imagePolicy(all, cosign, { matchConditions })],
    [pinsAll, classicPolicy({ imageReferences: exact, attestors })],
    [pinsAll, imagePolicy(`${all}:v1`, cosign)],
  ]) {
    expect(await admitted({ policies })).toBe("by-b both");
  }
});

const entry = (fields) => classicPolicy({ imageReferences: ["*"], ...fields });
const attestor = (fields) => entry({ attestors: [{ entries: [fields] }] });
const SECRET = { key: { kms: "k8s://key" } };

test.for([
  ["verifyImages[0].type", "Notary", entry({ type: "Notary" })],
  ["keys.kms", "no KMS", attestor({ keys: { kms: "awskms:///alias/a" } })],
  ["keys.publicKeys", "no KMS", attestor({ keys: { publicKeys: "gcpkms://projects/p" } })],
  ["keys.publicKeys", "in PEM", attestor({ keys: { publicKeys: "key" } })],
  ["keyless.subjectRegExp", "no regular expression", attestor({ keyless: { subjectRegExp: "(" } })],
  ["entries[0]", "one of keys", attestor({})],
  ["providers[0]", "credential helper", entry({ imageRegistryCredentials: { providers: ["amazon"] } })],
  ["attestors[0].notary", "Notary", imagePolicy("*", {}, { attestors: [{ name: "a", notary: {} }] })],
  ["cosign.tuf", "TUF", imagePolicy("*", { ...SECRET, tuf: {} })],
  ["identities[0]", "anyone", imagePolicy("*", { keyless: { identities: [{}] } })],
  [
    "attestations[0].referrer",
    "Notary",
    imagePolicy("*", SECRET, { attestations: [{ name: "a", referrer: { type: "t" } }] }),
  ],
])("%s is refused by name: %s", ([field, cause, policy]) => {
  const [error] = compilePolicy(policy, { served: servedAmong([]) }).errors;
  expect(error).toMatchObject({ field: expect.stringContaining(field), cause: expect.stringContaining(cause) });
});
