import { distinct, expiryOf, formatBundle, isAmong, isCurrent, type Certificate } from "../../certificates/x509.ts";
import type { Config } from "../../config/schema.ts";
import { SECOND } from "../../support/time.ts";
import { renewalTime, type KeyPair } from "./issue.ts";
import {
  annotationOf,
  authorityIn,
  certificatesIn,
  leafIn,
  ROTATE_ANNOTATION,
  ROTATION_ANNOTATION,
  type Secrets,
} from "./secrets.ts";

type Settings = Config["certificates"];

/** `trusting`: the new CA is spreading to the API servers. `switching`: its leaf is spreading to the replicas. */
export type Rotation = "trusting" | "switching";

/** Which CA a replica's certificate comes from. `unknown` if it fails the handshake with both. */
export interface Serving {
  name: string;
  ready: boolean;
  issuer: "new" | "old" | "unknown";
}

export interface ObservedState extends Secrets {
  now: number;
  /** Every CA in the registered entries. */
  registered: Certificate[];
  /** How long every entry has trusted the newest CA. Undefined while one does not. */
  trustedFor?: number;
  /** Needed only while the CA's Secret is annotated with a rotation. */
  replicas: Serving[];
}

export type Write =
  | { action: "issue-ca"; reason: string; keep: Certificate[] }
  | { action: "issue-leaf"; reason: string; authority: KeyPair; bundle: Certificate[] }
  | { action: "store-bundle"; bundle: Certificate[]; rotation?: Rotation }
  | { action: "copy-bundle"; bundle: Certificate[] };

export type Step = Write | { action: "wait"; ms: number; awaiting?: string };

/** An API server sees a new caBundle within milliseconds. This is the wait when the leaf cannot afford the full one. */
const HURRIED_SETTLE = 5 * SECOND;

/** No watch tells when a replica has loaded a certificate, so a rotation looks this often. */
const poll = (awaiting: string): Step => ({ action: "wait", ms: SECOND / 2, awaiting });

/** The next step, which is at most one write. It follows from what is stored, so any leader can resume after it. */
export function nextStep(observed: ObservedState, settings: Settings): Step {
  return settings.issuer === "External" ? followIssuer(observed) : actAsIssuer(withoutForeignLeaf(observed), settings);
}

/** The CAs that remain when a rotation is over. */
export function newestAuthorities({ ca, leaf }: Secrets, { issuer }: Settings, now: number): Certificate[] {
  if (issuer === "External") return usable(certificatesIn(leaf, "ca.crt"), now);
  const authority = authorityIn(ca, now);
  return authority ? [authority.certificate] : [];
}

function actAsIssuer(observed: ObservedState, settings: Settings): Step {
  const { now } = observed;
  const authority = authorityIn(observed.ca, now);
  if (!authority) return { action: "issue-ca", reason: "no usable CA", keep: bundleWith([], observed) };

  const leaf = leafIn(observed, now);
  const signed = leaf && isAmong([authority.certificate], leaf.issuer);
  const bundle = bundleWith([authority.certificate], observed);
  const rotation = bundle.length === 1 ? undefined : signed ? "switching" : "trusting";
  if (!isStored(bundle, rotation, observed)) return { action: "store-bundle", bundle, rotation };

  const issueLeaf = (reason: string): Step => ({ action: "issue-leaf", reason, authority, bundle });
  if (rotation === "trusting") {
    if (maySwitch(observed, settings)) return issueLeaf("new CA");
    return poll(observed.trustedFor === undefined ? "every entry to trust the new CA" : "the settling time to pass");
  }
  if (!signed) return issueLeaf("no usable leaf");

  const caDue = renewalTime(authority.certificate, settings.caLifetime);
  const leafDue = renewalTime(leaf.certificate, settings.leafLifetime);
  if (annotationOf(observed.ca, ROTATE_ANNOTATION)) return { action: "issue-ca", reason: "requested", keep: bundle };
  if (now >= caDue) return { action: "issue-ca", reason: "due", keep: bundle };
  if (annotationOf(observed.leaf, ROTATE_ANNOTATION)) return issueLeaf("requested");
  if (now >= leafDue) return issueLeaf("due");

  if (rotation) return finish([authority.certificate], observed);
  if (!isSame(certificatesIn(observed.leaf, "ca.crt"), bundle)) return { action: "copy-bundle", bundle };
  return { action: "wait", ms: Math.min(caDue, leafDue) - now };
}

/** A leaf that no entry would accept is replaced. Trusting its CA would let whoever wrote the Secret choose the CAs. */
function withoutForeignLeaf(observed: ObservedState): ObservedState {
  const known = [...certificatesIn(observed.ca, "ca.crt"), ...observed.registered];
  const issuer = leafIn(observed, observed.now)?.issuer;
  return issuer && !isAmong(known, issuer) ? { ...observed, leaf: undefined } : observed;
}

function followIssuer(observed: ObservedState): Step {
  const leaf = leafIn(observed, observed.now);
  if (!leaf) {
    const awaiting = `the external issuer to write a current tls.crt, its tls.key and its ca.crt to ${observed.installation.leafSecret}`;
    return { action: "wait", ms: Infinity, awaiting };
  }
  const newest = usable(certificatesIn(observed.leaf, "ca.crt"), observed.now);
  const bundle = bundleWith(newest, observed);
  const rotation = bundle.length > newest.length ? "switching" : undefined;
  if (!isStored(bundle, rotation, observed)) return { action: "store-bundle", bundle, rotation };
  return rotation ? finish(newest, observed) : { action: "wait", ms: expiryOf(leaf.certificate) - observed.now };
}

/** The newest CAs, then every other that a replica may still depend on. */
function bundleWith(newest: Certificate[], observed: ObservedState): Certificate[] {
  const { ca, registered, now } = observed;
  const stored = certificatesIn(ca, "ca.crt");
  const issuer = leafIn(observed, now)?.issuer;
  // Replicas outlive the Secrets. When the stored bundle is lost, the entries still know what the replicas serve.
  const isIntact = newest.some((certificate) => isAmong(stored, certificate));
  return usable([...newest, ...stored, ...(issuer ? [issuer] : []), ...(isIntact ? [] : registered)], now);
}

function maySwitch(observed: ObservedState, { settleTime }: Settings): boolean {
  const { now, replicas, trustedFor } = observed;
  const certificate = leafIn(observed, now)?.certificate;
  const nothingToProtect = !certificate && replicas.every(({ issuer }) => issuer !== "old");
  if (nothingToProtect) return true;
  const canWait = certificate && expiryOf(certificate) > now + settleTime;
  return trustedFor !== undefined && trustedFor >= (canWait ? settleTime : Math.min(settleTime, HURRIED_SETTLE));
}

/** A replica that is neither ready nor answering takes no calls, and loads the new leaf before it does. */
function finish(newest: Certificate[], { replicas }: ObservedState): Step {
  const behind = replicas.filter(({ ready, issuer }) => issuer === "old" || (issuer === "unknown" && ready));
  if (behind.length === 0) return { action: "store-bundle", bundle: newest };
  return poll(`${behind.map(({ name }) => name).join(", ")} to serve the new leaf`);
}

function isStored(bundle: Certificate[], rotation: Rotation | undefined, { ca }: Secrets): boolean {
  return isSame(certificatesIn(ca, "ca.crt"), bundle) && annotationOf(ca, ROTATION_ANNOTATION) === rotation;
}

function isSame(a: Certificate[], b: Certificate[]): boolean {
  return formatBundle(a) === formatBundle(b);
}

function usable(certificates: Certificate[], now: number): Certificate[] {
  return distinct(certificates).filter((certificate) => isCurrent(certificate, now));
}
