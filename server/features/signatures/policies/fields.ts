// What both of Kyverno's languages say about registries, keys and certificates.
import { z } from "zod";
import { regexOf } from "../../../cel/libraries/regex.ts";
import { Evaluation } from "../../../cel/run/evaluation.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { messageOf } from "../../../support/errors.ts";
import { fieldError } from "../../policies/field-errors.ts";
import type { LanguageOptions } from "../../policies/policy.ts";
import type { Reads } from "../../policies/world.ts";
import { secretRefOf, type SecretRef } from "../attestor.ts";
import type { Access } from "../images.ts";
import { canonicalHost, hostsIn } from "../reference.ts";
import { certificatesIn, oidOf, publicKeyIn } from "../sigstore/pem.ts";

/** Of one image and one attestor, in CEL's units. */
export const CHECK_COST = 2000;

/** An empty text is an absent one, as in Go. */
export const optional = (schema: z.ZodType<string> = z.string()) =>
  z.preprocess((value) => (value === "" || value === null ? undefined : value), schema.optional());

/** A text that has variables is checked once they are filled in. */
function checked(check: (text: string) => unknown) {
  const schema = z.string().superRefine((text, context) => {
    try {
      if (!text.includes("{{")) check(text);
    } catch (error) {
      context.addIssue({ code: "custom", message: `It cannot be used: ${messageOf(error)}.` });
    }
  });
  return optional(schema);
}

export const NO_KMS = "Gatehouse calls no KMS. Put the output of cosign public-key in its place.";
export const NO_NOTARY =
  "Gatehouse does not verify Notary's signatures. Sign with cosign, or keep this policy in Kyverno.";

export const isSecretUri = (text: string) => text.trim().startsWith("k8s://");

export const publicKey = checked(publicKeyIn);
export const keyOrSecret = checked((text) => {
  if (/^\s*(?!k8s:)\w+:\/\//.test(text)) throw new Error(NO_KMS.slice(0, -1));
  if (!isSecretUri(text)) publicKeyIn(text);
});
export const kms = optional(z.string().refine(isSecretUri, NO_KMS));
export const certificates = checked((text) => certificatesIn(text, 1));
export const regExp = checked((text) => regexOf(text, new Evaluation()));
export const hash = optional(z.enum(["sha224", "sha256", "sha384", "sha512"]));
export const annotations = z.record(z.string(), z.string()).optional();
export const extensions = z
  .record(
    z.string().refine(oidOf, "It is no extension of Fulcio's. Write its OID, or a name such as githubWorkflowRef."),
    z.string(),
  )
  .optional();

export const keyOf = (text: string) => (isSecretUri(text) ? { keySecret: secretRefOf(text.trim()) } : { key: text });

export const credentials = z
  .strictObject({
    allowInsecureRegistry: z.boolean().optional(),
    providers: z
      .array(z.literal("default", "Gatehouse has no cloud's credential helper. Name a pull secret under secrets."))
      .optional(),
    secrets: z.array(z.string()).max(16).optional(),
  })
  .optional();

/** `patterns` are the policy's own text, since a variable may hold a host that a tenant chose. */
export function accessOf(given: z.output<typeof credentials>, patterns: readonly (string | undefined)[]): Access {
  const hosts = hostsIn(patterns.flatMap((pattern) => pattern ?? []));
  return { hosts, secrets: (given?.secrets ?? []).map(secretRefOf), allowHttp: given?.allowInsecureRegistry };
}

/** Notes that the policy reads images, and these Secrets. Replicas may always get those of their own namespace. */
export function noteImages(
  secrets: readonly SecretRef[],
  at: Path,
  reads: Reads,
  { namespace }: Pick<LanguageOptions, "namespace">,
) {
  const { field } = fieldError(at, "");
  reads.uses.imageData ??= field;
  for (const secret of secrets) {
    const isLiteral = secret.namespace && !JSON.stringify(secret).includes("{{");
    if (namespace || isLiteral)
      reads.lookups.push({ verb: "get", apiVersion: "v1", resource: "secrets", ...secret, field });
  }
}

/** So that neither `ghcr.io:443` slips past `ghcr.io/*`, nor an image that has been pinned past a pattern for its tag. */
export function spellingsOf(image: string): string[] {
  const forms = [image, image.replace(/@.*/s, "")];
  return [...new Set([...forms, ...forms.map((form) => form.replace(/^[^/]*[.:][^/]*(?=\/)/, canonicalHost))])];
}
