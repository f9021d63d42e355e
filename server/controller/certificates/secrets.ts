import { readLeaf, type Leaf } from "../../certificates/leaf.ts";
import {
  formatBundle,
  fromBase64,
  isCurrent,
  matchesKey,
  parseBundle,
  toBase64,
  type Certificate,
} from "../../certificates/x509.ts";
import type { Installation } from "../../config/installation.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import type { KubeObject } from "../../kube/object.ts";
import type { KeyPair } from "./issue.ts";

/** On either Secret, asks for a new certificate. It is removed in the write that stores one. */
export const ROTATE_ANNOTATION = "gatehouse.dev/rotate";

/** On the CA's Secret, names the step that a rotation has reached. */
export const ROTATION_ANNOTATION = "gatehouse.dev/rotation";

export interface Secret extends KubeObject {
  type?: string;
  data?: Record<string, string>;
}

export interface Secrets {
  installation: Installation;
  ca?: Secret;
  leaf?: Secret;
}

export interface SecretChange {
  pair?: KeyPair;
  bundle: Certificate[];
  /** Undefined removes an annotation. */
  annotations?: Record<string, string | undefined>;
}

/** The leaf comes first: one that is written at the version read here is then never signed by a CA that has retired. */
export async function readSecrets(
  client: KubeClient,
  installation: Installation,
  signal: AbortSignal,
): Promise<Secrets> {
  const { namespace, leafSecret, caSecret } = installation;
  const leaf = await client.get(kinds.Secret, { namespace, name: leafSecret }, { signal });
  const ca = await client.get(kinds.Secret, { namespace, name: caSecret }, { signal });
  return { installation, leaf, ca };
}

/** Creates the Secret, or changes it at the version that was read. Of two leaders, one gets a conflict. */
export async function writeSecret(
  client: KubeClient,
  secrets: Secrets,
  which: "ca" | "leaf",
  { pair, bundle, annotations }: SecretChange,
  signal: AbortSignal,
): Promise<void> {
  const secret = secrets[which] ?? blankSecret(which, secrets.installation);
  const keys = pair && { "tls.crt": toBase64(pair.certificate.toString()), "tls.key": toBase64(pair.key) };
  const merged = Object.entries({ ...secret.metadata?.annotations, ...annotations });
  const kept = merged.filter((entry): entry is [string, string] => entry[1] !== undefined);
  const changed = {
    ...secret,
    metadata: { ...secret.metadata, annotations: Object.fromEntries(kept) },
    data: { ...secret.data, ...keys, "ca.crt": toBase64(formatBundle(bundle)) },
  };
  await client[secrets[which] ? "replace" : "create"](kinds.Secret, changed, { signal });
}

function blankSecret(which: "ca" | "leaf", { namespace, leafSecret, caSecret }: Installation): Secret {
  const metadata = { namespace, labels: { "app.kubernetes.io/name": "gatehouse" } };
  if (which === "leaf") return { metadata: { ...metadata, name: leafSecret }, type: "kubernetes.io/tls" };
  return { metadata: { ...metadata, name: caSecret }, type: "Opaque" };
}

export function annotationOf(secret: Secret | undefined, name: string): string | undefined {
  return secret?.metadata?.annotations?.[name];
}

export function certificatesIn(secret: Secret | undefined, key: "tls.crt" | "ca.crt"): Certificate[] {
  return parseBundle(fromBase64(secret?.data?.[key]));
}

/** The CA that signs, if the Secret holds one that can. selfsigned signs an EC leaf only with an EC key. */
export function authorityIn(secret: Secret | undefined, now: number): KeyPair | undefined {
  const [certificate] = certificatesIn(secret, "tls.crt");
  const key = fromBase64(secret?.data?.["tls.key"]);
  const canSign = certificate?.ca && certificate.publicKey.asymmetricKeyType === "ec";
  return canSign && isCurrent(certificate, now) && matchesKey(certificate, key) ? { certificate, key } : undefined;
}

/** The leaf, if the Secret holds one that a replica can serve and the API server would accept. */
export function leafIn({ leaf = {}, installation }: Secrets, now: number): Leaf | undefined {
  try {
    return readLeaf(leaf, installation.serverName, now);
  } catch {
    return undefined;
  }
}
