// Keys, certificates and the names of extensions, as users write them. Compiling a policy loads this much.
import { createPublicKey, X509Certificate, type KeyObject } from "node:crypto";

const MOST_CERTIFICATES = 32;

export const FULCIO = "1.3.6.1.4.1.57264.1";

/** Fulcio's first extensions, in the order of their OIDs. They alone hold bare text. */
export const NAMED_EXTENSIONS = [
  "oidcIssuer",
  "githubWorkflowTrigger",
  "githubWorkflowSha",
  "githubWorkflowName",
  "githubWorkflowRepository",
  "githubWorkflowRef",
];

/** Undefined for a name that is not that of an extension. */
export function oidOf(name: string): string | undefined {
  if (NAMED_EXTENSIONS.includes(name)) return `${FULCIO}.${NAMED_EXTENSIONS.indexOf(name) + 1}`;
  return name.startsWith(`${FULCIO}.`) ? name : undefined;
}

/** The blocks of a PEM text, whatever its line ends and indentation. Kyverno also takes the whole in base64. */
export function blocksIn(text: string): string[] {
  const pem = text.includes("-----") ? text : Buffer.from(text, "base64").toString();
  const blocks = pem.match(/-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----/g) ?? [];
  return blocks.map((block) => block.replace(/\s+/g, (space) => (space.includes("\n") ? "\n" : " ")));
}

export function certificatesIn(text: string, least = 0): X509Certificate[] {
  const blocks = blocksIn(text);
  if (blocks.length < least) throw new Error("expected certificates in PEM");
  if (blocks.length > MOST_CERTIFICATES) throw new Error(`there are over ${MOST_CERTIFICATES} certificates`);
  return blocks.map((block) => new X509Certificate(block));
}

export function publicKeyIn(text: string): KeyObject {
  const [block = ""] = blocksIn(text);
  if (/^-----BEGIN (RSA )?PUBLIC KEY/.test(block)) return createPublicKey(block);
  throw new Error("expected a public key in PEM");
}
