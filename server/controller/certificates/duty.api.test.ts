import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { contextFor, inBackground } from "../../../test/duties.ts";
import { CA_SECRET, CONTROLLER, LEAF_SECRET, SERVER_NAME, SYSTEM_NAMESPACE } from "../../../test/names.ts";
import { DEFAULT_INSTALLATION } from "../../config/installation.ts";
import { startControlPlane } from "../../dev/control-plane/control-plane.ts";
import { installBase } from "../../dev/install/install.ts";
import { kinds } from "../../kube/kinds.ts";
import { DAY } from "../../support/time.ts";
import { certificatesDuty } from "./duty.ts";
import { issueAuthority, issueLeaf } from "./issue.ts";
import { authorityIn, leafIn, readSecrets } from "./secrets.ts";

let cluster, admin, controller;

beforeAll(async () => {
  cluster = await startControlPlane();
  admin = cluster.client;
  await installBase(admin, { gatewayCrds: false });
  controller = (await cluster.serviceAccount(CONTROLLER)).client;
});
afterAll(() => cluster?.stop());

const ref = (name) => ({ namespace: SYSTEM_NAMESPACE, name });
const overwrite = (name, stringData) => admin.patch(kinds.Secret, ref(name), "merge", { stringData });
const lead = (certificates = {}) => inBackground(certificatesDuty(contextFor(controller, { certificates })));

beforeEach(() => Promise.all([CA_SECRET, LEAF_SECRET].map((name) => admin.delete(kinds.Secret, ref(name)))));

/** Waits until the Secrets hold a current CA and a current leaf that it signed, and returns their fingerprints. */
async function healthy() {
  let found;
  await expect
    .poll(async () => {
      const secrets = await readSecrets(admin, DEFAULT_INSTALLATION);
      const [ca, leaf] = [authorityIn(secrets.ca, Date.now()), leafIn(secrets, Date.now())];
      found = { ca: ca?.certificate.fingerprint, leaf: leaf?.certificate.fingerprint };
      return ca && leaf?.certificate.verify(ca.certificate.publicKey);
    })
    .toBe(true);
  return found;
}

test("the leaf is renewed on schedule, from the same CA", async () => {
  lead({ leafLifetime: "2s" });
  const first = await healthy();
  await expect.poll(async () => (await healthy()).leaf).not.toBe(first.leaf);
  expect((await healthy()).ca).toBe(first.ca);
});

test("the CA is renewed on schedule", async () => {
  lead({ caLifetime: "3s", settleTime: "1s" });
  const first = await healthy();
  await expect.poll(async () => (await healthy()).ca).not.toBe(first.ca);
});

test.for([
  ["leaf", "deleted", () => admin.delete(kinds.Secret, ref(LEAF_SECRET))],
  ["leaf", "corrupt", () => overwrite(LEAF_SECRET, { "tls.crt": "not a certificate" })],
  ["leaf", "expired", async () => overwrite(LEAF_SECRET, await expired("leaf"))],
  ["ca", "deleted", () => admin.delete(kinds.Secret, ref(CA_SECRET))],
  ["ca", "corrupt", () => overwrite(CA_SECRET, { "tls.key": "not a key" })],
  ["ca", "expired", async () => overwrite(CA_SECRET, await expired("ca"))],
])("a %s that is %s is replaced", async ([which, , damage]) => {
  lead({ settleTime: "1ms" });
  const before = await healthy();
  await damage();
  const after = await healthy();
  expect(after.leaf).not.toBe(before.leaf);
  expect(after.ca === before.ca).toBe(which === "leaf");
});

test("two leaders that start together settle on one CA", async () => {
  lead();
  lead();
  await healthy();
  const { ca } = await readSecrets(admin, DEFAULT_INSTALLATION);
  expect(atob(ca.data["ca.crt"]).match(/BEGIN CERTIFICATE/g)).toHaveLength(1);
});

async function expired(which) {
  const lastWeek = Date.now() - 7 * DAY;
  const authority = authorityIn((await readSecrets(admin, DEFAULT_INSTALLATION)).ca, Date.now());
  const pair = await (which === "ca"
    ? issueAuthority(lastWeek, DAY)
    : issueLeaf(authority, SERVER_NAME, lastWeek, DAY));
  return { "tls.crt": pair.certificate.toString(), "tls.key": pair.key };
}
