import { X509Certificate } from "node:crypto";
import { expect } from "vitest";
import { pathOf } from "../../server/kube/client.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { CA_SECRET, LEAF_SECRET, SYSTEM_NAMESPACE } from "../../test/names.ts";
import { client, inSystem } from "./cluster.ts";
import { trustedCas } from "./configurations.ts";
import { burst, type Tally } from "./load.ts";
import { podNames } from "./pods.ts";
import { EVERY_WRITE } from "./writes.ts";

const secret = (name: string) => client.get(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name });
const leaf = async () => atob((await secret(LEAF_SECRET))?.data?.["tls.crt"] ?? "");
const askToRotate = (name: string) => inSystem("annotate", "secret", name, "gatehouse.dev/rotate=now");

export const rotationStep = async () => (await secret(CA_SECRET))?.metadata?.annotations?.["gatehouse.dev/rotation"];

export async function rotateLeaf(tally: Tally): Promise<void> {
  const old = await leaf();
  await askToRotate(LEAF_SECRET);
  await expect.poll(leaf).not.toBe(old);
  await tryNewLeaf(tally);
}

export async function rotateCa(tally: Tally, whileBothAreTrusted = async () => {}): Promise<void> {
  const [old] = await trustedCas();
  await askToRotate(CA_SECRET);
  await expect.poll(trustedCas).toHaveLength(2);
  await whileBothAreTrusted();
  await expect.poll(trustedCas).not.toContain(old);
  await expect.poll(rotationStep).toBeUndefined();
  await tryNewLeaf(tally);
}

export async function loseSecrets(tally: Tally): Promise<void> {
  const [old] = await trustedCas();
  await inSystem("delete", "secret", CA_SECRET, LEAF_SECRET, "--wait=false");
  await expect.poll(trustedCas).not.toContain(old);
  await tryNewLeaf(tally);
}

/** Only a handshake tries a certificate. A burst needs more connections than the API server has open. */
async function tryNewLeaf(tally: Tally) {
  const expiry = Date.parse(new X509Certificate(await leaf()).validTo) / 1000;
  for (const name of await podNames("webhook")) {
    const path = `${pathOf(kinds.Pod, { namespace: SYSTEM_NAMESPACE, name })}:8080/proxy/metrics`;
    await expect.poll(() => client.call({ path })).toContain(`_certificate_expiry_timestamp_seconds ${expiry}\n`);
  }
  await burst(EVERY_WRITE, 10, tally);
}
