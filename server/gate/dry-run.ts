import { ApiError, pathOf, type KubeClient } from "../kube/client.ts";
import { apiVersionOf, type RawObject, type Resource } from "../kube/object.ts";
import type { Call } from "../kube/transport.ts";
import { diagnose, diagnosis, isForbidden, type Cause, type Diagnosis } from "../probe/diagnosis.ts";
import { messageOf } from "../support/errors.ts";
import { fieldsOf, listOf, textOf } from "../support/json.ts";
import { step, type RoundSettings } from "./context.ts";
import { failed, notProbed, reachable, type Accepted, type Outcome } from "./report.ts";

const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/** What came of a dry run: the object that would have been stored, or an error. */
export interface DryRun {
  warnings: string[];
  stored?: RawObject;
  error?: unknown;
  /** What validation found wrong. */
  faults?: Fault[];
}

export interface Fault {
  /** As in `spec.rules[0]`. */
  field: string;
  message: string;
}

export function dryRunCreate(
  context: RoundSettings,
  client: KubeClient,
  resource: Resource,
  object: RawObject,
): Promise<DryRun> {
  return dryRun(context, client, {
    method: "POST",
    path: pathOf(resource, { namespace: object.metadata?.namespace }),
    body: { ...object, apiVersion: apiVersionOf(resource), kind: resource.kind },
  });
}

/** An empty patch of the object at that path. It gives no object, which could not tell a new change from an old one. */
export async function dryRunUpdate(context: RoundSettings, client: KubeClient, path: string): Promise<DryRun> {
  const headers = { "content-type": "application/merge-patch+json", accept: METADATA_ONLY };
  const { warnings, error } = await dryRun(context, client, { method: "PATCH", path, headers, body: {} });
  return { warnings, error };
}

async function dryRun(context: RoundSettings, client: KubeClient, call: Call): Promise<DryRun> {
  try {
    const query = { dryRun: "All" };
    const { status, body, warnings } = await step(context, (signal) => client.send({ ...call, query, signal }));
    if (status < 300) return { warnings, stored: body as RawObject };
    return { warnings, error: new ApiError(status, body), faults: status === 422 ? faultsIn(body) : [] };
  } catch (error) {
    return { warnings: [], error };
  }
}

function faultsIn(status: unknown): Fault[] {
  return listOf(fieldsOf(fieldsOf(status)["details"])["causes"])
    .map(fieldsOf)
    .map(({ field, message }) => ({ field: textOf(field) ?? "", message: textOf(message) ?? "" }));
}

export function deniedBy(name: string, { error }: DryRun): boolean {
  return error instanceof ApiError && error.message.startsWith(`admission webhook "${name}" denied the request`);
}

/** For a dry run that shows nothing either way. It is only as good as what the replicas showed. */
export function unproved(reason: string, direct: Outcome[]): Accepted {
  return allAnswered(direct) ? reachable(reason) : notProbed(reason);
}

/** Why a dry run ended in an error with no evidence from the named entry. `direct` is what its replicas showed. */
export function explainError(name: string, error: unknown, direct: Outcome[]): Outcome {
  const message = messageOf(error);
  if (isForbidden(error)) return unproved(`the gate may not dry-run it: ${message}`, direct);
  if (error instanceof DOMException) return failed(diagnosis("timed-out", `the dry run got ${message}`));
  if (!(error instanceof ApiError)) return failed(diagnose(error));
  if (callFailed(name, error)) return failed(explainFailedCall(message, direct));
  if (/admission webhook "|failed calling webhook "|AdmissionPolicy '|violates PodSecurity/.test(message)) {
    return failed(diagnosis("probe-refused", `something else stopped the probe first: ${message}`));
  }
  if (/operation does not apply|doc is missing/.test(message)) {
    return failed(diagnosis("malformed-reply", `a webhook's patch does not apply: ${message}`));
  }
  if (error.status >= 500 || error.status === 401 || error.status === 429) return failed(diagnose(error));
  return failed(diagnosis("probe-invalid", `the API server rejected the probe: ${message}`));
}

export function callFailed(name: string, error: unknown): boolean {
  return error instanceof ApiError && error.message.includes(`failed calling webhook "${name}"`);
}

/** The API server gives the cause of a failed call only in Go's words. The first match counts. */
const SYMPTOMS: [RegExp, Cause][] = [
  [/certificate has expired or is not yet valid/, "expired"],
  [/certificate is (not )?valid for|legacy Common Name|contain any IP SANs/, "wrong-name"],
  [/tls: (certificate required|bad certificate)|provide credentials/, "unauthorized"],
  [/x509:|unable to load root certificates/, "unknown-ca"],
  [/no endpoints available|service "[^"]+" not found|no service port/, "no-endpoints"],
  [/could not find the requested resource/, "not-found"],
  [/invalid webhook response|get version\/kind|json parse error|cannot unmarshal|0-length response/, "malformed-reply"],
  [/an error on the server|unable to handle the request/, "server-error"],
  [/connection refused/, "refused"],
  [/deadline exceeded|timeout exceeded|i\/o timeout|handshake timeout/i, "timed-out"],
];

export function explainFailedCall(message: string, direct: Outcome[]): Diagnosis {
  const cause =
    SYMPTOMS.find(([symptom]) => symptom.test(message))?.[1] ??
    direct.find((outcome) => outcome.result === "failed")?.cause ??
    "connection-failed";
  if (["refused", "timed-out", "connection-failed"].includes(cause) && allAnswered(direct)) {
    return diagnosis("blocked-from-api-server", `every replica answers the gate, but not the API server: ${message}`);
  }
  return diagnosis(cause, message);
}

export function allAnswered(direct: Outcome[]): boolean {
  return direct.length > 0 && direct.every(({ result }) => result === "proved" || result === "reachable");
}
