import { writeFileSync } from "node:fs";
import pMap from "p-map";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createForTest } from "../../../test/create.ts";
import { dryRunOn, verdictOf } from "../../../test/load/writers.ts";
import { SYSTEM_NAMESPACE } from "../../../test/names.ts";
import { readyOf } from "../../../test/policies/cluster.ts";
import { grantRights } from "../../../test/rbac.ts";
import { deploymentWith, newSigner, podWith } from "../../../test/signatures/quick.ts";
import { startFront } from "../../../test/signatures/registry.ts";
import { CAN_SIGN, startRig } from "../../../test/signatures/rig.ts";
import { startSystem } from "../../../test/system.ts";
import { LOOPBACK } from "../../dev/ports.ts";
import { waitUntil } from "../../dev/wait.ts";
import { kinds } from "../../kube/kinds.ts";
import { exchange } from "../../probe/connection.ts";
import * as policyKinds from "../policies/kinds.ts";
import { entriesIn, NEWS_PATH } from "./record/record.ts";
import { classicPolicy, imagePolicy, keysOf } from "./testing/policies.ts";

const RECORD = { namespace: SYSTEM_NAMESPACE, name: "gatehouse-verified-images" };
const PODS = Number(process.env.SIGNED_PODS ?? 200);

describe.skipIf(!CAN_SIGN)("image signatures", { timeout: 120_000 }, () => {
  let rig, system, client, tenant, configFile, main, slow, ours, retired, inSecret;

  function configure(...signers) {
    const keys = [...signers.map(({ pem }) => pem), "k8s://cosign"];
    const rules = { "signed-images": { images: [`${main.host}/apps/*`, slow.host], keys } };
    const signatures = { registries: [main.host] };
    writeFileSync(
      configFile,
      JSON.stringify({ domains: { enabled: false }, policies: { enabled: true }, signatures, rules }),
    );
  }

  beforeAll(async () => {
    rig = await startRig();
    [main, slow] = await Promise.all([startFront(rig.registry), startFront(rig.registry)]);
    [ours, retired, inSecret] = [1, 2, 3].map(() => newSigner(rig.registry));
    configFile = rig.file("");
    configure(ours, retired);
    system = await startSystem({ config: configFile, controllers: 1, gatewayCrds: false });
    ({ client } = system);
    await client.create(kinds.Namespace, { metadata: { name: "shop" } });
    await client.create(kinds.ServiceAccount, { metadata: { namespace: "shop", name: "default" } });
    await client.create(kinds.ServiceAccount, { metadata: { namespace: SYSTEM_NAMESPACE, name: "tenant" } });
    await grantRights(client, "tenant", [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }], "shop");
    tenant = (await system.serviceAccount("tenant")).client;
  }, 300_000);

  afterAll(async () => {
    for (const front of [main, slow]) front?.stop();
    await Promise.all([system?.stop(), rig?.stop()]);
  });

  /** As the cluster sees it: behind the main host. */
  async function image(name, signer?) {
    const pushed = await rig.registry.push(name);
    await signer?.sign(pushed);
    return { ...pushed, tagged: main.nameOf(pushed.tagged), pinned: main.nameOf(pushed.pinned) };
  }
  const send = (object) => dryRunOn(client, kinds[object.kind], object);
  const sendPod = (...images) => send(podWith(...images));
  const imageIn = ({ body }) => (body.spec?.template ?? body).spec?.containers[0].image ?? body.message;
  const times = (count, write, concurrency = 8) => pMap(Array.from({ length: count }), write, { concurrency });
  const verdictsOf = (replies) => [...new Set(replies.map(verdictOf))];
  const recorded = async () => entriesIn(await client.get(kinds.Secret, RECORD));

  async function inForce(policy, as = client) {
    const kind = policyKinds.POLICY_KINDS.find((one) => one.kind === policy.kind);
    await createForTest(as, kind, policy);
    await waitUntil(
      "the policy is ready",
      async () => readyOf(await client.get(kind, policy.metadata))?.status === "True",
    );
  }

  test("a signed tag is pinned, and an unsigned image is refused wherever it stands", async () => {
    const [good, bad] = [await image("apps/good", ours), await image("apps/bad")];
    const pod = await createForTest(client, kinds.Pod, podWith(good.tagged, "elsewhere.invalid/app"));
    expect(pod.spec.containers.map((one) => one.image)).toEqual([
      `${good.tagged}@${good.digest}`,
      "elsewhere.invalid/app",
    ]);
    expect(imageIn(await send(deploymentWith(good.tagged)))).toBe(good.tagged);

    const refusal = new RegExp(`${bad.tagged}.* is not verified: it has no signature.*signed-images/signature`);
    expect(imageIn(await send(deploymentWith(bad.tagged)))).toMatch(refusal);
    const edit = (spec, subresource?) => client.patch(kinds.Pod, pod.metadata, "merge", { spec }, { subresource });
    await expect(
      edit({ ephemeralContainers: [{ name: "debug", image: bad.tagged }] }, "ephemeralcontainers"),
    ).rejects.toThrow(refusal);
    const [first, second] = pod.spec.containers;
    await expect(edit({ containers: [Object.assign(first, { image: bad.tagged }), second] })).rejects.toThrow(refusal);
  });

  test("a tag that moves never admits an unverified digest", async () => {
    const good = await image("apps/moving", ours);
    const bad = await image("apps/moving");
    let turn = 0;
    const moveThrough = (...digests) => {
      main.hooks.intercept = ({ url }, response) => {
        if (!url.endsWith("/moving/manifests/v1")) return false;
        const digest = digests[turn++ % digests.length];
        return (digest ? response.writeHead(200, { "docker-content-digest": digest }) : response.writeHead(404)).end();
      };
    };
    moveThrough(good.digest, bad.digest, good.digest);
    const replies = await times(60, () => sendPod(good.tagged));
    expect(new Set(verdictsOf(replies))).toEqual(new Set(["admitted", "refused"]));
    expect(new Set(replies.filter(({ status }) => status < 300).map(imageIn))).toEqual(
      new Set([`${good.tagged}@${good.digest}`]),
    );

    // The mutator, however often it is called, finds no image. By the validator's turn the tag is on a signed one.
    const outcomes = new Set();
    for (const misses of [1, 2, 3, 4]) {
      turn = 0;
      moveThrough(...Array.from({ length: misses }), ...Array.from({ length: 4 }, () => good.digest));
      const reply = await sendPod(good.tagged);
      outcomes.add(/signed-images\/\w+/.exec(imageIn(reply))?.[0] ?? imageIn(reply));
    }
    outcomes.delete(`${good.tagged}@${good.digest}`);
    expect(outcomes).toEqual(new Set(["signed-images/unpinned", "signed-images/signature"]));
  });

  test(`${PODS} Pods of one image make at most one verification for each replica`, async () => {
    const { tagged, digest } = await image("apps/popular", ours);
    expect(verdictsOf(await times(PODS, () => sendPod(tagged)))).toEqual(["admitted"]);
    const verifications = main.requests.filter(({ url }) => url.endsWith(`${digest.replace(":", "-")}.sig`)).length;
    expect(verifications).toBeGreaterThan(0);
    expect(verifications).toBeLessThanOrEqual(system.replicas.members.length);
  });

  test("while one registry hangs, no write of another's images fails", async () => {
    slow.hooks.intercept = () => true;
    const stuck = times(40, (_, index) => sendPod(`${slow.host}/app-${index}:v1`), 40);
    await waitUntil("the registry is asked", () => slow.requests.length > 0);
    const others = await times(20, async (_, index) => sendPod((await image(`apps/other-${index}`, ours)).tagged), 2);
    expect(verdictsOf(others)).toEqual(["admitted"]);
    for (const reply of await stuck)
      expect(imageIn(reply)).toMatch(new RegExp(`${slow.host}/app-\\d+:v1: ${slow.host} .*not answer`));
  });

  test("a key in a Secret is trusted until the moment that it is removed", async () => {
    const { pinned } = await image("apps/by-secret", inSecret);
    const metadata = { namespace: SYSTEM_NAMESPACE, name: "cosign" };
    await client.create(kinds.Secret, { metadata, stringData: { "cosign.pub": inSecret.pem } });
    expect(verdictsOf(await times(8, () => sendPod(pinned)))).toEqual(["admitted"]);
    await client.delete(kinds.Secret, metadata);
    expect(verdictsOf(await times(8, () => sendPod(pinned)))).toEqual(["refused"]);
  });

  test.for([
    ["verifyImages", (pattern) => classicPolicy({ imageReferences: [pattern], attestors: [keysOf(retired.pem)] })],
    ["ImageValidatingPolicy", (pattern) => imagePolicy(pattern, { key: { data: retired.pem } })],
  ])("%s pins and verifies Pods and workloads", async ([name, policyFor]) => {
    const path = name.toLowerCase();
    const [good, bad] = [await image(`${path}/good`, retired), await image(`${path}/bad`, ours)];
    await inForce(policyFor(`${main.host}/${path}/*`));
    for (const write of [podWith, deploymentWith]) {
      expect(imageIn(await send(write(good.tagged)))).toBe(`${good.tagged}@${good.digest}`);
      expect(imageIn(await send(write(bad.tagged)))).toMatch(new RegExp(`${bad.tagged}.*another key`));
    }
  });

  test("a rule that the controller runs is refused if it reads images", async () => {
    const context = [{ name: "data", imageRegistry: { reference: "app" } }];
    const generate = {
      apiVersion: "v1",
      kind: "ConfigMap",
      name: "{{ data.identifier }}",
      namespace: "shop",
      data: {},
    };
    const policy = classicPolicy({}, { context, generate, verifyImages: undefined });
    await expect(client.create(policyKinds.CLUSTER_POLICIES, policy)).rejects.toThrow("asks no registry");
  });

  test("a tenant cannot forge the record of a verification", async () => {
    const own = newSigner(rig.registry);
    const { pinned, digest } = await image("apps/tenants", own);
    const policyWith = (more) => imagePolicy("*", { key: { data: own.pem } }, more, "shop");
    const kind = policyKinds.NAMESPACED_IMAGE_VALIDATING_POLICIES;
    const withSecret = policyWith({ credentials: { secrets: ["gatehouse-system/pull"] } });
    await expect(tenant.create(kind, withSecret)).rejects.toThrow("cannot read Secrets");

    await inForce(policyWith({}), tenant);
    const annotations = { "kyverno.io/verify-images": JSON.stringify({ [pinned]: "pass" }) };
    const pod = { ...podWith(pinned), metadata: { ...podWith().metadata, annotations } };
    await waitUntil("its own verification is recorded", async () => {
      await send(pod);
      return (await recorded()).some((entry) => entry.digest === digest && entry.tenant === "shop");
    });
    const { data } = await client.get(kinds.Secret, RECORD);
    await tenant.create(kinds.Secret, { metadata: { ...RECORD, namespace: "shop" }, data });
    await expect(tenant.replace(kinds.Secret, { metadata: RECORD, data })).rejects.toThrow("forbidden");
    for (const reply of await times(8, () => send(pod))) expect(imageIn(reply)).toContain("signed-images/signature");

    const leaf = await client.get(kinds.Secret, { ...RECORD, name: "gatehouse-webhook-tls" });
    const replica = { host: LOOPBACK, port: system.replicas.members[0].port, ca: atob(leaf.data["ca.crt"]) };
    const asked = exchange({ ...replica, serverName: `gatehouse-webhook.${SYSTEM_NAMESPACE}.svc` }, NEWS_PATH, {
      token: "",
    });
    await expect(asked).rejects.toThrow("401");
  });

  test("with the registry stopped and every replica restarted, what was verified scales, unless its key is gone", async () => {
    const [web, old, unseen] = [
      await image("apps/web", ours),
      await image("apps/old", retired),
      await image("apps/unseen", ours),
    ];
    const { metadata, spec } = await client.create(kinds.Deployment, deploymentWith(web.tagged));
    expect(verdictOf(await sendPod(old.pinned))).toBe("admitted");
    await waitUntil("both digests and the tag are recorded", async () => {
      return (
        (await recorded()).filter(
          ({ digest, statements }) => statements !== null && [web.digest, old.digest].includes(digest),
        ).length === 3
      );
    });

    main.stop();
    await rig.registry.stop();
    const before = system.replicas.members.map(({ program }) => program.name);
    configure(ours);
    await system.rollOut();
    expect(system.replicas.members.filter(({ program }) => before.includes(program.name))).toEqual([]);

    // No controller manager runs here, so the test makes the writes that it would.
    await client.patch(kinds.Deployment, metadata, "merge", { spec: { replicas: 30 } });
    await client.create(kinds.ReplicaSet, {
      metadata: { name: "web-1", namespace: "shop" },
      spec: { ...spec, strategy: undefined },
    });
    const ofTemplate = { metadata: { generateName: "web-1-", namespace: "shop" }, spec: spec.template.spec };
    const pods = await times(30, () => client.create(kinds.Pod, ofTemplate));
    expect(new Set(pods.map((body) => imageIn({ body })))).toEqual(new Set([`${web.tagged}@${web.digest}`]));
    for (const name of [unseen.tagged, unseen.pinned, old.pinned]) {
      expect(imageIn(await sendPod(name))).toContain(`${name}: ${main.host} cannot be reached`);
    }
  });
});
