import { expect } from "vitest";
import { CA_SECRET, LEAF_SECRET, SYSTEM_NAMESPACE } from "../../server/kube/names.ts";
import { SECRETS } from "../../server/kube/resources.ts";
import { client, inSystem, passGate } from "./cluster.ts";
import { trustedCas } from "./configurations.ts";

const secret = (name: string) => client.get(SECRETS, { namespace: SYSTEM_NAMESPACE, name });
const leaf = async () => (await secret(LEAF_SECRET))?.data?.["tls.crt"];
const askToRotate = (name: string) => inSystem("annotate", "secret", name, "gatehouse.dev/rotate=now");

export const rotationStep = async () => (await secret(CA_SECRET))?.metadata?.annotations?.["gatehouse.dev/rotation"];

/** The gate comes last because only a new handshake tries a new certificate. */
export async function rotateLeaf(): Promise<void> {
  const old = await leaf();
  await askToRotate(LEAF_SECRET);
  await expect.poll(leaf).not.toBe(old);
  await passGate();
}

export async function rotateCa(whileBothAreTrusted = async () => {}): Promise<void> {
  const [old] = await trustedCas();
  await askToRotate(CA_SECRET);
  await expect.poll(trustedCas).toHaveLength(2);
  await whileBothAreTrusted();
  await expect.poll(trustedCas).not.toContain(old);
  await expect.poll(rotationStep).toBeUndefined();
  await passGate();
}
