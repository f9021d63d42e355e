import { z } from "zod";
import type { Phase } from "../entries/entry.ts";
import { ProbeError } from "./diagnosis.ts";

const reviewSchema = z.object({
  apiVersion: z.string().nullish(),
  kind: z.string().nullish(),
  response: z.object({
    uid: z.string().nullish(),
    allowed: z.boolean().nullish(),
    status: z.object({ message: z.string().nullish() }).nullish(),
    warnings: z.array(z.string()).nullish(),
    patch: z.base64().nullish(),
    patchType: z.string().nullish(),
  }),
});

export type WebhookResponse = z.infer<typeof reviewSchema>["response"];

export interface SentReview {
  apiVersion: string;
  request: { uid: string };
}

/** The response in a webhook's reply. It throws for a reply that the API server would count as a failed call. */
export function responseIn(reply: unknown, sent: SentReview, phase: Phase): WebhookResponse {
  const { apiVersion, kind, response } = parseReply(reviewSchema, reply, "an AdmissionReview");
  if (phase === "mutate" && response.allowed) patchIn(response);
  // The API server checks none of the rest for v1beta1.
  if (sent.apiVersion.endsWith("v1beta1")) return response;

  const { uid, patch, patchType } = response;
  if (apiVersion !== sent.apiVersion || kind !== "AdmissionReview") {
    throw malformed(`is not an AdmissionReview of ${sent.apiVersion}`);
  }
  if (uid !== sent.request.uid) throw malformed("does not have the request's uid");
  if (phase === "validate" && (patch || patchType)) throw malformed("has a patch, which a validating webhook may not");
  if (Boolean(patch) !== (patchType === "JSONPatch")) throw malformed("must have both patch and patchType, or neither");
  return response;
}

/** The operations of a response's patch, which must be a JSON list. */
export function patchIn({ patch }: WebhookResponse): unknown[] {
  try {
    return (
      z
        .array(z.unknown())
        .nullable()
        .parse(JSON.parse(patch ? Buffer.from(patch, "base64").toString() : "[]")) ?? []
    );
  } catch {
    throw malformed("has a patch that is not a JSON Patch");
  }
}

export function parseReply<T>(schema: z.ZodType<T>, reply: unknown, expected: string): T {
  const { data, error } = schema.safeParse(reply);
  if (!error) return data;
  const faults = error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw malformed(`is not ${expected} (${faults.join("; ")})`);
}

const malformed = (fault: string) => new ProbeError("malformed-reply", `the reply ${fault}`);
