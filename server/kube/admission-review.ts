import { isFields } from "../support/json.ts";
import type { RawObject } from "./object.ts";

export const OPERATIONS = ["CREATE", "UPDATE", "DELETE", "CONNECT"] as const;
export type Operation = (typeof OPERATIONS)[number];

export interface User {
  username?: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** The parts of an AdmissionReview's request that Gatehouse reads. */
export type AdmissionRequest = {
  uid: string;
  kind?: { group?: string; version?: string; kind?: string };
  resource?: { group?: string; version?: string; resource?: string };
  /** What the client wrote, if the API server has converted the object. */
  requestKind?: { group?: string; version?: string; kind?: string };
  requestResource?: { group?: string; version?: string; resource?: string };
  subResource?: string;
  name?: string;
  namespace?: string;
  userInfo?: User;
  dryRun?: boolean;
  options?: { fieldManager?: string } | null;
} & (
  | { operation: "CREATE" | "CONNECT"; object: RawObject; oldObject?: null }
  | { operation: "UPDATE"; object: RawObject; oldObject: RawObject }
  | { operation: "DELETE"; object?: null; oldObject: RawObject }
);

export interface AdmissionResponse {
  uid: string;
  allowed: boolean;
  status?: { code: number; reason?: string; message: string };
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
  patchType?: "JSONPatch";
  patch?: string;
}

export const ENVELOPE = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" } as const;

export class MalformedReview extends Error {}

/** The request inside a review. It is checked by hand because it is on every call's path. */
export function requestOf(review: unknown): AdmissionRequest {
  if (!isFields(review)) throw new MalformedReview("the body is not a JSON object");
  if (review["apiVersion"] !== ENVELOPE.apiVersion || review["kind"] !== ENVELOPE.kind) {
    throw new MalformedReview(`apiVersion and kind must be ${ENVELOPE.apiVersion} and ${ENVELOPE.kind}`);
  }
  const request = review["request"];
  if (!isFields(request)) throw new MalformedReview("request is missing");
  const { uid, operation, namespace = "", name = "" } = request;
  if (typeof uid !== "string" || uid === "") throw new MalformedReview("request.uid is missing");
  // It is sent back, and a caller that did not read the reply would otherwise pin as much memory as it liked.
  if (uid.length > 128) throw new MalformedReview("request.uid is longer than 128 characters");
  if (typeof namespace !== "string" || typeof name !== "string") {
    throw new MalformedReview("request.namespace and request.name must be strings");
  }
  if (!OPERATIONS.includes(operation as Operation)) {
    throw new MalformedReview(`request.operation must be one of ${OPERATIONS.join(", ")}`);
  }
  if (operation !== "DELETE" && !isFields(request["object"])) throw new MalformedReview("request.object is missing");
  if ((operation === "UPDATE" || operation === "DELETE") && !isFields(request["oldObject"])) {
    throw new MalformedReview("request.oldObject is missing");
  }
  return request as unknown as AdmissionRequest;
}

/** The object that a request is about: for a deletion, the one that is going. */
export function subjectOf(request: AdmissionRequest): RawObject {
  return request.operation === "DELETE" ? request.oldObject : request.object;
}

/** The same user's request to create that object. */
export function asCreate(request: AdmissionRequest, object: RawObject): AdmissionRequest {
  return { ...request, operation: "CREATE", object, oldObject: null };
}
