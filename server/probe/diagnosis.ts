import { hasStatus } from "../kube/client.ts";
import { messageOf } from "../support/errors.ts";

/** Every way in which the gate fails, and the next step for each. Programs may match on the keys. */
export const REMEDIES = {
  "not-registered":
    "Install the webhook configuration, and read the log of whatever fills it in. For Gatehouse, also look for an EntryRefused Event on its Service.",
  "switched-off": "Remove the gatehouse.dev/disabled annotation once the emergency is over.",
  "not-called":
    "Compare the entry's rules, selectors and matchConditions with the probe, and do not exempt its namespace.",
  "no-endpoints": "Check that the Service exists, has the entry's port, and selects pods that are ready.",
  "not-ready": "Read the replica's log, and its events with kubectl describe pod.",
  "rollout-unfinished": "Wait for the rollout, or see what holds it up with kubectl rollout status.",
  refused: "Check that the server is running, and listens on the port that the entry leads to.",
  "timed-out": "Check whether the server is frozen or starved of CPU, or a NetworkPolicy drops the traffic.",
  "connection-failed": "Check that the name resolves, that the address is routed, and that the port speaks TLS.",
  "blocked-from-api-server": "Let the control plane reach the port: check firewalls, NetworkPolicies and kube-proxy.",
  "unknown-ca": "Put the CA that signed the serving certificate into the entry's caBundle.",
  "wrong-name": "Issue the certificate with that name among its subject alternative names.",
  expired: "Renew the certificate and its CA, and check the clocks.",
  "not-found": "Correct the entry's path, or roll out the version that serves it.",
  "server-error": "Read the server's log.",
  unauthorized: "Let the server accept the gate's calls, or give the API server the credentials that it demands.",
  "malformed-reply":
    "Answer with an AdmissionReview of the request's apiVersion, whose response has the request's uid.",
  "no-evidence": "Read the replica's log: a rule failed its own probe, or the replica no longer has this path.",
  degraded: "Mend what the reason names, such as a missing right, or set the rule's mode to warn meanwhile.",
  unproved:
    "Let the gate's account dry-run a kind that an entry takes, or give one with --object. If no write can be dry-run, pass --allow-unproved.",
  "rule-sets-differ": "Finish the rollout, so that every replica has the same image and Config.",
  "failed-open": "Writes are skipping this webhook. The API server's log says why its calls fail.",
  "probe-refused":
    "Make the probe acceptable to the other policy (probe.labels, or --object), or exempt its namespace there.",
  "probe-invalid": "Correct the probe object, and check that its namespace exists.",
  forbidden: "Grant that right to the account that runs the gate.",
  "api-server": "Check the kubeconfig, and that the API server is up.",
} as const;

export type Cause = keyof typeof REMEDIES;

export interface Diagnosis {
  cause: Cause;
  message: string;
  remedy: string;
}

export function diagnosis(cause: Cause, message: string): Diagnosis {
  return { cause, message, remedy: REMEDIES[cause] };
}

/** A failure that belongs to no one cell, such as an unfinished rollout. */
export type Problem = Diagnosis & { target: string };

export function problem(target: string, cause: Cause, message: string): Problem {
  return { target, ...diagnosis(cause, message) };
}

/** A probe that failed for a known cause. */
export class ProbeError extends Error {
  override name = "ProbeError";
  readonly diagnosis: Diagnosis;

  constructor(cause: Cause, message: string) {
    super(message);
    this.diagnosis = diagnosis(cause, message);
  }
}

/** Whether RBAC refused a call. Admission refuses with 403 too, in other words. */
export function isForbidden(error: unknown): boolean {
  return hasStatus(error, 403) && /User ".*" cannot \w+ (resource|path) /.test(error.message);
}

/** Probes of a webhook throw a ProbeError, so anything else came from a call to the API server. */
export function diagnose(error: unknown): Diagnosis {
  if (error instanceof ProbeError) return error.diagnosis;
  if (isForbidden(error)) return diagnosis("forbidden", messageOf(error));
  return diagnosis("api-server", `a call to the API server failed: ${messageOf(error)}`);
}
