import { randomUUID } from "node:crypto";
import { ENVELOPE, subjectOf, type AdmissionRequest } from "../kube/admission-review.ts";
import type { RawObject } from "../kube/object.ts";
import type { EntryProbe } from "./entry.ts";

export const PROBE_ANNOTATION = "gatehouse.dev/probe";
const PATH_ANNOTATION = "gatehouse.dev/probe-path";

/** A replica's word that a path ran its rules' probes, and that each rule did its job. It travels as a warning. */
export interface Evidence {
  nonce: string;
  path: string;
  replica: string;
  ruleSet: string;
}

export function formatEvidence({ nonce, path, replica, ruleSet }: Evidence): string {
  return `gatehouse-probe nonce=${nonce} path=${path} replica=${replica} rules=${ruleSet}`;
}

/** The evidence for a nonce among a reply's warnings. */
export function evidenceIn(warnings: readonly string[], nonce: string): Evidence[] {
  return warnings.flatMap((warning) => {
    const [, echoed, path = "", replica = "", ruleSet = ""] =
      /^gatehouse-probe nonce=(\S+) path=(\S+) replica=(.+) rules=(\S+)$/.exec(warning) ?? [];
    return echoed === nonce ? [{ nonce, path, replica, ruleSet }] : [];
  });
}

/** The nonce of a probe. It counts only on a dry run. */
export function nonceOf(request: AdmissionRequest): string | undefined {
  if (request.dryRun !== true) return undefined;
  const nonce: unknown = subjectOf(request).metadata?.annotations?.[PROBE_ANNOTATION];
  return typeof nonce === "string" && /^[\w-]{1,64}$/.test(nonce) ? nonce : undefined;
}

/** A probe may name the one path that should answer: evidence from dozens would pass the cap on warnings. */
export function asksEvidenceOf(request: AdmissionRequest, path: string): boolean {
  return (subjectOf(request).metadata?.annotations?.[PATH_ANNOTATION] ?? path) === path;
}

export function withNonce(object: RawObject, nonce: string, path?: string): RawObject {
  const added = { [PROBE_ANNOTATION]: nonce, ...(path && { [PATH_ANNOTATION]: path }) };
  const annotations = { ...object.metadata?.annotations, ...added };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The dry-run request that the API server would send for a probe. */
export function probeRequest(probe: EntryProbe, object = probe.object): AdmissionRequest {
  const { resource, operation, oldObject = probe.object } = probe;
  const { group, versions, kind, plural } = resource;
  return {
    uid: randomUUID(),
    kind: { group, version: versions[0], kind },
    resource: { group, version: versions[0], resource: plural },
    subResource: probe.subresource,
    name: object.metadata?.name,
    namespace: object.metadata?.namespace,
    operation,
    userInfo: { username: "gatehouse-probe", groups: [] },
    dryRun: true,
    object: operation === "DELETE" ? null : object,
    oldObject: { CREATE: null, CONNECT: null, UPDATE: oldObject, DELETE: object }[operation],
  } as AdmissionRequest;
}

/** The review to post to a replica, to have it answer with evidence for the nonce. */
export function probeReview(probe: EntryProbe, nonce: string): typeof ENVELOPE & { request: AdmissionRequest } {
  return { ...ENVELOPE, request: probeRequest(probe, withNonce(probe.object, nonce)) };
}
