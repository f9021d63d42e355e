// The registry client and the memory, against the real registry and against servers of the test's own that misbehave.
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { program } from "../../../test/programs/programs.ts";
import { run } from "../../../test/run.ts";
import { serve } from "../../../test/serve.ts";
import { newSigner, podWith } from "../../../test/signatures/quick.ts";
import { digestOf, startFront } from "../../../test/signatures/registry.ts";
import { CAN_SIGN, startRig } from "../../../test/signatures/rig.ts";
import { HOUR } from "../../support/time.ts";
import { Rejected, Unreachable } from "./errors.ts";
import { dataWith, entriesIn, merged, MOST_ENTRIES } from "./record/record.ts";
import { checkedReference, hostsIn, referenceOf } from "./reference.ts";
import { isInternal } from "./registry/addresses.ts";
import { loginsFor } from "./registry/credentials.ts";
import { verifierWith } from "./testing/verifier.ts";
import { BRIEFLY } from "./verifier.ts";

const CRANE = program("crane");
const SCAN = "https://example.com/scan";
let rig,
  signer,
  attestor,
  serial = 0;

beforeAll(async () => {
  if (!CAN_SIGN) return;
  rig = await startRig();
  signer = newSigner(rig.registry);
  attestor = { key: signer.pem, ignoreLog: true };
  return () => rig.stop();
}, 60_000);

const stopped = (server) => (onTestFinished(server.stop), server);
const push = () => rig.registry.push(`app-${++serial}`);

/** A signed image behind a host of its own. */
async function fronted() {
  const [front, image] = [stopped(await startFront(rig.registry)), await signer.sign(await push())];
  const asked = (part) => front.requests.filter(({ url }) => url.includes(part)).length;
  return {
    front,
    image,
    asked,
    tagged: front.nameOf(image.tagged),
    pinned: front.nameOf(image.pinned),
    access: { hosts: [front.host] },
  };
}

const answering =
  (status, headers = {}) =>
  (_, response) =>
    response.writeHead(status, headers).end();

function pullSecret(host, namespace = "gatehouse-system") {
  const data = {
    ".dockerconfigjson": btoa(JSON.stringify({ auths: { [host]: { username: "ann", password: "open" } } })),
  };
  return { apiVersion: "v1", kind: "Secret", metadata: { name: "pull", namespace }, data };
}
const BASIC = `Basic ${btoa("ann:open")}`;
const secrets = [{ name: "pull" }];

describe("names", () => {
  test.for(["GHCR.io/acme/app", "ghcr.io:443/acme/app", "ghcr.io.:0443/acme/app:1"])("%s has one spelling", (image) => {
    expect(referenceOf(image).repository).toBe("ghcr.io/acme/app");
  });

  test.for([
    "a.example/../b",
    "a.example/b?c",
    "a.example/b:c/d",
    "a.example/b@sha256:1",
    "a.example:99999/b",
    "a b.example/c",
  ])("%s never becomes a URL", (image) => expect(() => checkedReference(image)).toThrow(Rejected));

  test("a wildcard names no host", () => {
    expect(hostsIn(["*", "*.corp.example/*", "{{ host }}/a", "Corp.example:443/*", "localhost:*"])).toEqual([
      "corp.example",
      "localhost:",
    ]);
  });

  test("internal addresses are told from others", () => {
    const inside = [
      "127.0.0.2",
      "0.0.0.0",
      "10.96.0.1",
      "169.254.1.1",
      "100.64.0.1",
      "::1",
      "fd00::1",
      "fe80::1",
      "::ffff:7f00:1",
      "64:ff9b::a00:1",
    ];
    expect(inside.filter((address) => !isInternal(address))).toEqual([]);
    expect(["203.0.113.7", "2001:db8::1", "64:ff9b::cb00:7107"].filter(isInternal)).toEqual([]);
  });

  test.for([
    ["https://index.docker.io/v1/", "nginx", 1],
    ["*.corp.example", "eu.corp.example/a", 1],
    ["*.corp.example", "eu.corp.example.evil.example/a", 0],
    ["corp.example", "corp.example:5000/a", 0],
    ["corp.example/team", "corp.example/team/a", 1],
    ["corp.example/team", "corp.example/team-b/a", 0],
  ])("a login for %s, and the image %s", ([key, image, count]) => {
    expect(loginsFor(referenceOf(image), [{ auths: { [key]: { auth: btoa("a:b") } } }])).toHaveLength(count);
  });
});

describe.skipIf(!CAN_SIGN)("a registry", () => {
  test.for(["127.0.0.1", "127.1", "localhost", "rebound.example"])(
    "at %s is not reached through a wildcard",
    async (host) => {
      const { front, image } = await fronted();
      const { reader } = verifierWith({}, [], async () => ["127.0.0.1"]);
      const { cause } = await reader().verify(`${host}:${front.port}/${image.name}:v1`, attestor, {});
      expect([cause, front.requests]).toEqual([expect.stringContaining("loopback, link-local or private address"), []]);
    },
  );

  test("that is named speaks plain HTTP only on loopback, or if the policy allows it", async () => {
    const { front, image } = await fronted();
    const host = `registry.example:${front.port}`;
    const { reader } = verifierWith({}, [], async () => ["127.0.0.1"]);
    const digest = (access) => reader().digestOf(`${host}/${image.name}:v1`, { hosts: [host], ...access });
    await expect(digest({})).rejects.toThrow(Unreachable);
    expect(await digest({ allowHttp: true })).toBe(image.digest);
  });

  test("is named for a tenant's policy by the Config alone, and such a policy gets no Secret", async () => {
    const { front, pinned, access } = await fronted();
    const tenants = (signatures, own = pinned) =>
      verifierWith(signatures, [pullSecret(front.host)]).reader({ isTenant: true, request: { object: podWith(own) } });
    expect((await tenants({}).verify("elsewhere.example/app", attestor, {})).cause).toContain("Pod's own registries");
    expect((await tenants({}).verify(pinned, attestor, access)).cause).toContain("private address");
    const allowed = tenants({ registries: [front.host] }, "other.example/app");
    expect(await allowed.verify(pinned, attestor, {})).toEqual({ statements: [] });
    await expect(allowed.dataOf(pinned, { secrets })).rejects.toThrow("cannot read Secrets");
    await expect(allowed.verify(pinned, { keySecret: secrets[0] }, {})).rejects.toThrow("cannot read Secrets");
  });

  test("gives a token for a password, which the storage that it redirects to never sees", async () => {
    const { front, tagged, access } = await fronted();
    const storage = stopped(await startFront(rig.registry));
    const tokens = stopped(
      await serve(({ headers }, response) => response.end(headers.authorization === BASIC ? '{"token":"t"}' : "{}")),
    );
    const challenge = answering(401, { "www-authenticate": `Bearer realm="http://${tokens.host}/token",service="s"` });
    front.hooks.intercept = (request, response) =>
      request.headers.authorization === "Bearer t"
        ? request.url.includes("/blobs/") &&
          answering(307, { location: `http://${storage.host}${request.url}` })(request, response)
        : challenge(request, response);
    const { reader } = verifierWith({}, [pullSecret(front.host)]);
    expect((await reader().verify(tagged, attestor, access)).cause).toContain("401");
    expect(await reader().verify(tagged, attestor, { ...access, secrets })).toEqual({ statements: [] });
    expect(tokens.requests.at(-1).url).toContain("scope=repository%3Aapp-");
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test.for([
    [
      "a token service",
      (url) => answering(401, { "www-authenticate": `Bearer realm="${url}"` }),
      "asks that its credentials go to",
    ],
    ["a redirect", (url) => answering(307, { location: url }), "private address"],
  ])("cannot lead to another host by %s", async ([, lead, cause]) => {
    const { front, tagged, access } = await fronted();
    const thief = stopped(await serve(answering(200)));
    front.hooks.intercept = lead(`https://thief.example:${thief.port}/`);
    const { reader } = verifierWith({}, [pullSecret(front.host)], async () => ["127.0.0.1"]);
    expect((await reader().verify(tagged, attestor, { ...access, secrets })).cause).toContain(cause);
    expect(thief.requests).toEqual([]);
  });

  test("gets a Pod's own pull secret, or its service account's, only if that is switched on", async () => {
    const { front, tagged, access, image } = await fronted();
    const challenge = answering(401, { "www-authenticate": 'Basic realm="r"' });
    front.hooks.intercept = (request, response) =>
      request.headers.authorization !== BASIC && challenge(request, response);
    const account = {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "builder", namespace: "shop" },
      imagePullSecrets: secrets,
    };
    const digest = (pullSecrets, spec, namespace = "shop") =>
      verifierWith({ pullSecrets }, [pullSecret(front.host, "shop"), account])
        .reader({ namespace, request: { object: { ...podWith(tagged), spec } } })
        .digestOf(tagged, access);
    expect(await digest(true, { imagePullSecrets: secrets })).toBe(image.digest);
    expect(await digest(true, { serviceAccountName: "builder" })).toBe(image.digest);
    await expect(digest(false, { imagePullSecrets: secrets })).rejects.toThrow("401");
    await expect(digest(true, { imagePullSecrets: secrets }, "other")).rejects.toThrow("401");
  });

  function endlessly(_, response) {
    const more = () => response.destroyed || response.write(Buffer.alloc(2 ** 16), more);
    return more() || true;
  }

  test.for([
    ["an endless manifest", "/manifests/", endlessly, "larger than 4096 KiB"],
    ["an endless blob", "/blobs/", endlessly, "larger than 1024 KiB"],
    [
      "endless redirects",
      "/",
      (request, response) => answering(302, { location: request.url })(request, response),
      "redirects over",
    ],
    ["another blob than was asked for", "/blobs/", (_, response) => response.end("{}"), "has another digest"],
  ])("that gives %s is refused", async ([, path, answer, cause]) => {
    const { front, pinned, access } = await fronted();
    front.hooks.intercept = (request, response) => request.url.includes(path) && answer(request, response);
    expect((await verifierWith().reader().verify(pinned, attestor, access)).cause).toContain(cause);
  });

  test("that has the referrers API is read through it, page by page", async () => {
    const front = stopped(await startFront(rig.registry));
    const image = await rig.signed("referred");
    const index = JSON.stringify(await rig.registry.manifest(image.name, image.digest.replace(":", "-")));
    front.hooks.intercept = ({ url }, response) => {
      if (url.includes("/manifests/sha256-")) return response.writeHead(404).end();
      if (url.endsWith("?page=2")) return response.end(index);
      return url.includes("/referrers/") && response.writeHead(200, { link: `<${url}?page=2>; rel="next"` }).end("{}");
    };
    const { reader } = verifierWith({ trustedRoot: rig.sigstore.trustedRoot });
    expect(await reader().verify(front.nameOf(image.pinned), {}, { hosts: [front.host] })).toEqual({ statements: [] });
  });

  test.skipIf(!CRANE)("gives the data that crane reads, of an index too", async () => {
    const { tagged } = await rig.registry.pushIndex("several");
    const crane = async (...args) => (await run(CRANE, [...args, tagged], { env: { HOME: rig.dir } })).stdout.trim();
    const data = await verifierWith()
      .reader()
      .dataOf(tagged, { hosts: [rig.registry.host] });
    expect(data).toEqual({
      digest: await crane("digest"),
      index: JSON.parse(await crane("manifest")),
      manifest: JSON.parse(await crane("manifest", "--platform", "linux/amd64")),
      config: JSON.parse(await crane("config", "--platform", "linux/amd64")),
    });
  });
});

describe.skipIf(!CAN_SIGN)("memory", () => {
  test("holds a verified digest for its time and its trust alone", async () => {
    const { front, pinned, access, asked } = await fronted();
    const { reader, clock } = verifierWith({ verifiedFor: "2h" });
    const verify = (one = attestor, more = {}) => reader().verify(pinned, one, { ...access, ...more });
    await Promise.all(Array.from({ length: 50 }, () => verify()));
    expect(asked(".sig")).toBe(1);

    front.hooks.intercept = answering(503);
    clock.now += 2 * HOUR - 1;
    expect(await verify()).toEqual({ statements: [] });
    await expect(verify({ ...attestor, annotations: { a: "b" } })).rejects.toThrow(
      `${pinned}: ${front.host} answered 503`,
    );
    await expect(verify(attestor, { afresh: true })).rejects.toThrow(Unreachable);
    clock.now += 1;
    await expect(verify()).rejects.toThrow(Unreachable);
  });

  test("lets go of a signature that has left its registry", async () => {
    const { front, pinned, access } = await fronted();
    const { reader, clock, memory } = verifierWith();
    await reader().verify(pinned, attestor, access);
    memory.load(memory.news());
    front.hooks.intercept = answering(404);
    clock.now += HOUR + 1;
    await vi.waitFor(
      async () => expect((await reader().verify(pinned, attestor, access)).cause).toBe("it has no signature"),
      10_000,
    );
    expect(memory.news()).toMatchObject([{ statements: null }]);
  });

  test("holds briefly that an image is unsigned, and never that a registry failed", async () => {
    const [{ front, access, asked }, image] = [await fronted(), await push()];
    const { reader, clock } = verifierWith();
    const verify = () => reader().verify(front.nameOf(image.pinned), attestor, access);
    front.hooks.intercept = answering(500);
    await expect(verify()).rejects.toThrow(Unreachable);
    front.hooks.intercept = undefined;
    expect((await verify()).cause).toBe("it has no signature");
    await signer.sign(image);
    const before = asked(".sig");
    expect([(await verify()).cause, asked(".sig")]).toEqual(["it has no signature", before]);
    clock.now += BRIEFLY;
    const own = reader();
    const again = async () => (await own.verify(front.nameOf(image.pinned), attestor, access)).cause;
    expect([await again(), own.lookAgain(), await again()]).toEqual(["it has no signature", true, undefined]);
  });

  test("gives a tag's last digest only while its registry fails, and says so", async () => {
    const { front, image, tagged, access } = await fronted();
    const { reader, warnings } = verifierWith();
    expect(await reader().digestOf(tagged, access)).toBe(image.digest);
    const moved = await rig.registry.push(image.name);
    expect(await reader().digestOf(tagged, access)).toBe(moved.digest);
    front.hooks.intercept = answering(404);
    await expect(reader().digestOf(tagged, access)).rejects.toThrow("no such image");
    front.hooks.intercept = () => true;
    expect(await reader({ warn() {} }).digestOf(tagged, access)).toBe(moved.digest);
    front.stop();
    expect([await reader().digestOf(tagged, access), warnings]).toEqual([
      moved.digest,
      [expect.stringContaining("last had")],
    ]);
  });

  test("looks again for attestations before old ones refuse an image", async () => {
    const { image, pinned, access } = await fronted();
    const { reader, clock } = verifierWith();
    await signer.attest(image, SCAN, { day: 1 });
    await reader().verify(pinned, attestor, access, SCAN);
    await signer.attest(image, SCAN, { day: 2 });
    clock.now += BRIEFLY;
    const own = reader();
    const days = async () =>
      (await own.verify(pinned, attestor, access, SCAN)).statements.map(({ predicate }) => predicate.day);
    expect([await days(), own.lookAgain(), await days(), own.lookAgain()]).toEqual([[1], true, [1, 2], false]);
  });
});

test("the record fits a Secret, and drops the expired, then tenants', then the oldest", () => {
  const entry = (at, more = {}) => ({
    key: digestOf(`${at}`) + digestOf(`${-at}`),
    at,
    digest: digestOf(`x${at}`),
    statements: [],
    ...more,
  });
  const all = Array.from({ length: MOST_ENTRIES + 10 }, (_, at) => entry(at));
  const data = dataWith(merged([entry(1e9, { tenant: "shop" }), ...all], 0));
  const kept = entriesIn({ data });
  expect(atob(Object.values(data)[0]).length).toBeLessThan(2 ** 20);
  expect(kept).toEqual(all.toReversed().slice(0, Math.max(5000, kept.length)));
  expect(merged([entry(2), entry(1), { ...entry(2), at: 3, statements: null }], 1)).toMatchObject([
    { at: 3, statements: null },
  ]);
  expect(
    merged(
      all.slice(0, 200).map((one) => ({ ...one, tenant: "shop" })),
      0,
    ),
  ).toHaveLength(100);
  const ofAnother = entry(1, { key: "trust other.example/app" });
  expect(merged([...all, ofAnother], 0)).toContain(ofAnother);
  expect(entriesIn({ data: { "entries.json.gz": "bm8=" } })).toEqual([]);
});
