// Chains are built here, since @sigstore/verify trusts every certificate that it is given, and follows their cycles.
import { createPublicKey, X509Certificate, type KeyObject } from "node:crypto";
import { X509Certificate as Parsed } from "@sigstore/core";

const MOST_CERTIFICATES = 32;
const LONGEST_CHAIN = 5;

export const CODE_SIGNING = "1.3.6.1.5.5.7.3.3";
export const TIME_STAMPING = "1.3.6.1.5.5.7.3.8";

/** The blocks of a PEM text, whatever its line ends and indentation. Kyverno also takes the whole in base64. */
export function blocksIn(text: string): string[] {
  const pem = text.includes("-----") ? text : Buffer.from(text, "base64").toString();
  const blocks = pem.match(/-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----/g) ?? [];
  return blocks.map((block) => block.replace(/\s+/g, (space) => (space.includes("\n") ? "\n" : " ")));
}

export function certificatesIn(text: string): X509Certificate[] {
  const blocks = blocksIn(text);
  if (blocks.length > MOST_CERTIFICATES) throw new Error(`there are over ${MOST_CERTIFICATES} certificates`);
  return blocks.map((block) => new X509Certificate(block));
}

export function publicKeyIn(text: string): KeyObject {
  const [block = ""] = blocksIn(text);
  if (/^-----BEGIN (RSA )?PUBLIC KEY/.test(block)) return createPublicKey(block);
  throw new Error("expected a public key in PEM");
}

export const parsed = ({ raw }: X509Certificate) => Parsed.parse(raw);

export const isValidAt = ({ validFrom, validTo }: X509Certificate, time: Date) =>
  new Date(validFrom) <= time && time <= new Date(validTo);

/** One that states no purpose has them all. */
export const isFor = (purpose: string, { keyUsage }: X509Certificate) => keyUsage?.includes(purpose) ?? true;

/** From the leaf to one of the trusted, each valid at that time. Undefined if there is no such way. */
export function chainOf(
  [leaf, ...intermediates]: readonly X509Certificate[],
  trusted: readonly X509Certificate[],
  time: Date,
): X509Certificate[] | undefined {
  if (!leaf || !isValidAt(leaf, time)) return undefined;
  const chain = [leaf];
  for (let last = leaf; chain.length <= LONGEST_CHAIN;) {
    const issuer = [...trusted, ...intermediates].find((one) => hasIssued(one, last, chain.length - 1, time));
    if (!issuer) return undefined;
    chain.push((last = issuer));
    if (trusted.includes(issuer)) return chain;
  }
  return undefined;
}

function hasIssued(issuer: X509Certificate, subject: X509Certificate, authoritiesBelow: number, time: Date): boolean {
  if (!issuer.ca || !subject.checkIssued(issuer) || !isValidAt(issuer, time)) return false;
  const most = parsed(issuer).extBasicConstraints?.pathLenConstraint ?? Infinity;
  return authoritiesBelow <= most && subject.verify(issuer.publicKey);
}
