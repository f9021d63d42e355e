// Our verdict is cosign's, on images that cosign has signed and on forgeries of them.
import { generateKeyPairSync } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Pushed } from "../../../test/signatures/registry.ts";
import { ALICE, CAN_SIGN, startRig, type Key, type Rig, type Signing } from "../../../test/signatures/rig.ts";
import { ISSUER, startSigstore } from "../../../test/signatures/sigstore.ts";
import type { Attestor } from "./attestor.ts";
import { forgeries, type Forger } from "./testing/forgeries.ts";
import { verifierWith } from "./testing/verifier.ts";

const SCAN = "https://example.com/scan/v1";

/** What both are asked. Without a key, that Alice signed. */
interface Demand {
  key?: Key;
  logged?: boolean;
  stamped?: boolean;
  type?: string;
  annotation?: [string, string];
  repository?: string;
  trustedRoot?: string;
}

let rig: Rig;
let keys: Record<"own" | "other" | "rsa", Key>;

beforeAll(async () => {
  if (!CAN_SIGN) return;
  rig = await startRig();
  const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  const [own, other, third] = await Promise.all([rig.newKey(), rig.newKey(), rig.newKey(rsa)]);
  keys = { own, other, rsa: third };
  return () => rig.stop();
}, 60_000);

afterAll(() => expect(rig?.escapes() ?? []).toEqual([]));

async function cosignVerifies(image: string, { key, logged = !key, ...demand }: Demand): Promise<boolean> {
  const { code } = await rig.cosign(
    [
      ...(demand.type ? ["verify-attestation", "--type", demand.type] : ["verify"]),
      "--trusted-root",
      demand.trustedRoot ? rig.file(demand.trustedRoot) : rig.trustedRoot,
      ...(key ? ["--key", key.publicFile] : ["--certificate-identity", ALICE, "--certificate-oidc-issuer", ISSUER]),
      ...(logged ? ["--rekor-url", rig.sigstore.url] : ["--insecure-ignore-tlog"]),
      ...(demand.stamped ? ["--use-signed-timestamps"] : []),
      ...(demand.annotation ? ["--annotations", demand.annotation.join("=")] : []),
      image,
    ],
    demand.repository && { COSIGN_REPOSITORY: demand.repository },
  );
  return code === 0;
}

async function ourCause(image: string, { key, logged = !key, ...demand }: Demand) {
  const attestor: Attestor = {
    ...(key ? { key: key.pem } : { identities: [{ issuer: [{ equals: ISSUER }], subject: [{ equals: ALICE }] }] }),
    ignoreLog: !logged,
    tsaChain: demand.stamped ? rig.sigstore.pems.tsaChain : undefined,
    annotations: demand.annotation && Object.fromEntries([demand.annotation]),
    repository: demand.repository,
  };
  const { reader } = verifierWith({ trustedRoot: demand.trustedRoot ?? rig.sigstore.trustedRoot });
  return (await reader().verify(image, attestor, { hosts: [rig.registry.host] }, demand.type)).cause;
}

/** With a cause, both refuse it. */
async function compare({ tagged }: Pushed, demand: Demand, cause?: string, image = tagged) {
  const [theirs, ours] = await Promise.all([cosignVerifies(image, demand), ourCause(image, demand)]);
  expect({ cosign: theirs, ours }).toEqual({ cosign: !cause, ours: cause && expect.stringMatching(cause) });
}

describe.skipIf(!CAN_SIGN).for(["bundle", "tag"] as const)("as a %s", { timeout: 60_000 }, (format) => {
  let serial = 0;
  const name = () => `${format}/app-${++serial}`;
  const signed = (signing: Signing = {}) => rig.signed(name(), { format, ...signing });
  const forger = (): Forger => forgeries(rig.registry, format);

  async function signedLate(lag: typeof rig.sigstore.lag, signing?: Signing) {
    Object.assign(rig.sigstore.lag, lag);
    return signed(signing).finally(() => Object.assign(rig.sigstore.lag, { fulcio: 0, witnesses: 0 }));
  }

  test("no signature", async () => {
    await compare(await rig.registry.push(name()), format === "tag" ? { key: keys.own } : {}, "it has no signature");
  });

  test("a key", async () => {
    const image = await signed({ key: keys.own, flags: ["--annotations", "stage=live"] });
    await compare(image, { key: keys.own, annotation: ["stage", "live"] });
    await compare(image, { key: keys.own, annotation: ["stage", "test"] }, "lacks the annotation stage=test");
    await compare(image, { key: keys.other }, "another key");
    await compare(image, { key: keys.own, logged: true }, "transparency log");
    await compare(image, {}, "has no certificate");
  });

  test("an RSA key, with the log", async () => {
    await compare(await signed({ key: keys.rsa, logged: true }), { key: keys.rsa, logged: true });
  });

  test("a good signature behind a stranger's", async () => {
    const image = await signed({ subject: "mallory@example.com" });
    await rig.sign(image, { format });
    await compare(image, {});
  });

  test("an identity, under its own root and under another", async () => {
    const [image, other] = await Promise.all([signed(), startSigstore()]);
    other.stop();
    await compare(image, {});
    const swapped = (part: string) =>
      JSON.stringify({ ...JSON.parse(rig.sigstore.trustedRoot), [part]: JSON.parse(other.trustedRoot)[part] });
    await compare(image, { trustedRoot: swapped("certificateAuthorities") }, "not from a trusted authority");
    await compare(image, { trustedRoot: swapped("tlogs") }, "transparency log");
    await compare(image, { trustedRoot: swapped("ctlogs") }, "certificate log");
  });

  test.for([`m${ALICE}`, `${ALICE}.evil.example`])(
    "the identity %s, which only contains the right one",
    async (subject) => {
      await compare(await signed({ subject }), {}, `made by "${subject}"`);
    },
  );

  test("the right subject of another issuer", async () => {
    await compare(await signed({ claims: { iss: `${ISSUER}.evil.example` } }), {}, "who is not trusted");
  });

  test("a certificate that has expired since it was logged", async () => {
    await compare(await signedLate({ fulcio: 60, witnesses: 60 }), {});
  });

  test("a certificate that had expired when it was logged", async () => {
    const image = await signed();
    await forger().relog(image, (body) => rig.sigstore.promiseFor(body, Date.now() + 3600_000));
    await compare(image, {}, "had expired");
  });

  test("a timestamp in place of the log", async () => {
    const image = await signedLate({ fulcio: 60, witnesses: 60 }, { logged: false, stamped: true });
    await compare(image, { logged: false, stamped: true });
    await compare(image, {}, "transparency log");
  });

  test("no timestamp, where an authority is named", async () => {
    await compare(await signed(), { stamped: true }, format === "bundle" ? "no timestamp" : undefined);
  });

  test("another image's signature", async () => {
    const from = await signed();
    const image = await rig.registry.push(from.name, "v2");
    await forger().copy(from, image);
    await compare(image, {}, "for another image");
  });

  test("a payload that was changed to name this image", async () => {
    const from = await signed();
    const image = await rig.registry.push(from.name, "v2");
    await forger().copy(from, image, (payload) => payload.replaceAll(from.digest.slice(7), image.digest.slice(7)));
    await compare(image, {}, "was changed");
  });

  test("a time in the log that was changed", async () => {
    const image = await signed();
    await forger().relog(image, (_, entry) => ({ ...entry, integratedTime: entry.integratedTime - 1 }));
    await compare(image, {}, "transparency log");
  });

  test("the log's entry for another signature", async () => {
    const [image, other] = await Promise.all([signed(), signed()]);
    await forger().swapLog(image, other);
    await compare(image, {}, "transparency log");
  });

  test("an index, whose platforms are signed only if that is asked for", async () => {
    const [plain, whole] = await Promise.all([rig.registry.pushIndex(name()), rig.registry.pushIndex(name())]);
    await Promise.all([rig.sign(plain, { format }), rig.sign(whole, { format, flags: ["--recursive"] })]);
    await compare(plain, {});
    await compare(plain, {}, "it has no signature", plain.children[0].pinned);
    await compare(whole, {}, undefined, whole.children[0].pinned);
  });

  test("a signature in another repository", async () => {
    const repository = `${rig.registry.host}/${name()}`;
    const image = await signed({ env: { COSIGN_REPOSITORY: repository } });
    // cosign 3.0 puts a bundle there, and then looks for it beside the image.
    if (format === "bundle") expect(await ourCause(image.tagged, { repository })).toBeUndefined();
    else await compare(image, { repository });
    await compare(image, {}, "it has no signature");
  });

  test("an attestation by an identity", async () => {
    const image = await signed({ predicate: [SCAN, { critical: 0 }] });
    await compare(image, { type: SCAN });
    await compare(image, { type: `${SCAN}0` }, "it has no attestation");
    await compare(image, {}, format === "tag" ? "it has no signature" : undefined);
  });

  test("an attestation by a key", async () => {
    const image = await signed({ key: keys.own, predicate: [SCAN, { critical: 0 }] });
    await compare(image, { key: keys.own, type: SCAN });
    await compare(image, { key: keys.other, type: SCAN }, "another key");
  });

  test("an attestation that was changed, and one of another image", async () => {
    const image = await signed({ predicate: [SCAN, { critical: 9 }] });
    const other = await rig.registry.push(image.name, "v2");
    await forgeries(rig.registry, format, "att").copy(image, other);
    await forgeries(rig.registry, format, "att").copy(image, image, (payload) => payload.replace(":9", ":0"));
    await compare(other, { type: SCAN }, "for another image");
    await compare(image, { type: SCAN }, "was changed");
  });
});

test.skipIf(!CAN_SIGN)("an attestation that an older cosign has logged as in-toto", async () => {
  const signing: Signing = { format: "tag", predicate: [SCAN, {}], flags: ["--rekor-entry-type", "intoto"] };
  await compare(await rig.signed("older/app", signing), { type: SCAN });
});
