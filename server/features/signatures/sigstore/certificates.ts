// Chains are built here, since @sigstore/verify trusts every certificate that it is given, and follows their cycles.
import type { X509Certificate } from "node:crypto";
import { X509Certificate as Parsed } from "@sigstore/core";

const LONGEST_CHAIN = 5;

export const CODE_SIGNING = "1.3.6.1.5.5.7.3.3";
export const TIME_STAMPING = "1.3.6.1.5.5.7.3.8";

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
