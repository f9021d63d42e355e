import type { Config } from "../../config/schema.ts";
import { LEAF_SECRET } from "../../kube/names.ts";
import { SECOND } from "../../support/time.ts";
import { renewalTime, type KeyPair } from "./issue.ts";
import {
  annotationOf,
  authorityIn,
  certificatesIn,
  leafIn,
  ROTATE_ANNOTATION,
  ROTATION_ANNOTATION,
} from "./secrets.ts";
import type { Secrets } from "./secrets.ts";
import { distinct, expiryOf, formatBundle, isAmong, isCurrent, type Certificate } from "./x509.ts";

type Settings = Config["certificates"];

/** `trusting`: the new CA is spreading to the API servers. `switching`: its leaf is spreading to the replicas. */
export type Rotation = "trusting" | "switching";

/** Which CA a replica's certificate comes from. `unknown` if it fails the handshake with both. */
export interface Serving {
  name: string;
  ready: boolean;
  issuer: "new" | "old" | "unknown";
}

export interface Situation extends Secrets {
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
export function nextStep(situation: Situation, settings: Settings): Step {
  return settings.issuer === "External" ? followIssuer(situation) : actAsIssuer(situation, settings);
}

/** The CAs that remain when a rotation is over. */
export function newestAuthorities({ ca, leaf }: Secrets, { issuer }: Settings, now: number): Certificate[] {
  if (issuer === "External") return usable(certificatesIn(leaf, "ca.crt"), now);
  const authority = authorityIn(ca, now);
  return authority ? [authority.certificate] : [];
}

function actAsIssuer(situation: Situation, settings: Settings): Step {
  const { now } = situation;
  const authority = authorityIn(situation.ca, now);
  if (!authority) return { action: "issue-ca", reason: "no usable CA", keep: bundleWith([], situation) };

  const leaf = leafIn(situation.leaf, now);
  const signed = leaf && isAmong([authority.certificate], leaf.issuer);
  const bundle = bundleWith([authority.certificate], situation);
  const rotation = bundle.length === 1 ? undefined : signed ? "switching" : "trusting";
  if (!isStored(bundle, rotation, situation)) return { action: "store-bundle", bundle, rotation };

  const issueLeaf = (reason: string): Step => ({ action: "issue-leaf", reason, authority, bundle });
  if (rotation === "trusting") {
    if (maySwitch(situation, settings)) return issueLeaf("new CA");
    return poll(situation.trustedFor === undefined ? "every entry to trust the new CA" : "the settling time to pass");
  }
  if (!signed) return issueLeaf("no usable leaf");

  const caDue = renewalTime(authority.certificate, settings.caLifetime);
  const leafDue = renewalTime(leaf.certificate, settings.leafLifetime);
  if (annotationOf(situation.ca, ROTATE_ANNOTATION)) return { action: "issue-ca", reason: "requested", keep: bundle };
  if (now >= caDue) return { action: "issue-ca", reason: "due", keep: bundle };
  if (annotationOf(situation.leaf, ROTATE_ANNOTATION)) return issueLeaf("requested");
  if (now >= leafDue) return issueLeaf("due");

  if (rotation) return finish([authority.certificate], situation);
  if (!isSame(certificatesIn(situation.leaf, "ca.crt"), bundle)) return { action: "copy-bundle", bundle };
  return { action: "wait", ms: Math.min(caDue, leafDue) - now };
}

function followIssuer(situation: Situation): Step {
  const leaf = leafIn(situation.leaf, situation.now);
  if (!leaf) {
    const awaiting = `the external issuer to write a current tls.crt, its tls.key and its ca.crt to ${LEAF_SECRET}`;
    return { action: "wait", ms: Infinity, awaiting };
  }
  const newest = usable(certificatesIn(situation.leaf, "ca.crt"), situation.now);
  const bundle = bundleWith(newest, situation);
  const rotation = bundle.length > newest.length ? "switching" : undefined;
  if (!isStored(bundle, rotation, situation)) return { action: "store-bundle", bundle, rotation };
  return rotation ? finish(newest, situation) : { action: "wait", ms: expiryOf(leaf.certificate) - situation.now };
}

/** The newest CAs, then every other that a replica may still depend on. */
function bundleWith(newest: Certificate[], { ca, leaf, registered, now }: Situation): Certificate[] {
  const stored = certificatesIn(ca, "ca.crt");
  const issuer = leafIn(leaf, now)?.issuer;
  // Replicas outlive the Secrets. When the stored bundle is lost, the entries still know what the replicas serve.
  const isIntact = newest.some((certificate) => isAmong(stored, certificate));
  return usable([...newest, ...stored, ...(issuer ? [issuer] : []), ...(isIntact ? [] : registered)], now);
}

function maySwitch({ leaf, now, replicas, trustedFor }: Situation, { settleTime }: Settings): boolean {
  const certificate = leafIn(leaf, now)?.certificate;
  const nothingToProtect = !certificate && replicas.every(({ issuer }) => issuer !== "old");
  if (nothingToProtect) return true;
  const canWait = certificate && expiryOf(certificate) > now + settleTime;
  return trustedFor !== undefined && trustedFor >= (canWait ? settleTime : Math.min(settleTime, HURRIED_SETTLE));
}

/** A replica that is neither ready nor answering takes no calls, and loads the new leaf before it does. */
function finish(newest: Certificate[], { replicas }: Situation): Step {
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
