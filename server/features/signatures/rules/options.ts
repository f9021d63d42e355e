import { createPublicKey } from "node:crypto";
import { z } from "zod";
import { secretRefOf, type Attestor } from "../attestor.ts";
import type { Access } from "../images.ts";
import { hostsIn } from "../reference.ts";
import { imagePattern } from "./patterns.ts";

const SECRET = /^(k8s:\/\/)?([a-z\d-]+\/)?[a-z\d.-]+$/;

function isKey(text: string): boolean {
  if (text.startsWith("k8s://")) return SECRET.test(text);
  try {
    return (
      text.split("-----BEGIN").length === 2 && text.includes("PUBLIC KEY") && Boolean(createPublicKey(text.trim()))
    );
  } catch {
    return false;
  }
}

const key = z.string().refine(isKey, {
  error: "expected one public key in PEM, or k8s://NAMESPACE/SECRET. For a key in a KMS, run cosign public-key",
});

/** What cosign's `--type` calls them. */
const PREDICATE_TYPES = new Map([
  ["custom", "https://cosign.sigstore.dev/attestation/v1"],
  ["cyclonedx", "https://cyclonedx.org/bom"],
  ["link", "https://in-toto.io/Link/v1"],
  ["openvex", "https://openvex.dev/ns"],
  ["slsaprovenance", "https://slsa.dev/provenance/v0.2"],
  ["slsaprovenance02", "https://slsa.dev/provenance/v0.2"],
  ["slsaprovenance1", "https://slsa.dev/provenance/v1"],
  ["spdx", "https://spdx.dev/Document"],
  ["spdxjson", "https://spdx.dev/Document"],
  ["vuln", "https://cosign.sigstore.dev/attestation/vuln/v1"],
]);

const predicateType = z
  .string()
  .transform((type) => PREDICATE_TYPES.get(type) ?? type)
  .refine((type) => URL.canParse(type), `expected a URI, or one of ${[...PREDICATE_TYPES.keys()].join(", ")}`);

export const signedImagesOptions = z
  .strictObject({
    images: z.array(imagePattern).min(1),
    keys: z.array(key).default([]),
    keyless: z.array(z.strictObject({ issuer: z.string().min(1), subject: z.string().min(1) })).default([]),
    attestations: z.array(z.strictObject({ type: predicateType, condition: z.string().min(1).optional() })).default([]),
    requireLog: z.boolean().default(false),
    secrets: z.array(z.string().regex(SECRET, "expected the name of a Secret")).default([]),
  })
  .refine(
    ({ keys, keyless }) => keys.length + keyless.length > 0,
    "expected keys or keyless, to say whose signature counts",
  );

export type Options = z.output<typeof signedImagesOptions>;

const derived = new WeakMap<Options, { attestors: Attestor[]; access: Access }>();

/** An attestor for each key and identity, so that removing one ends its trust alone. */
export function trustIn(options: Options): { attestors: Attestor[]; access: Access } {
  const { images, keys, keyless, requireLog, secrets } = options;
  const known = derived.get(options) ?? {
    attestors: [
      ...keys.map((one) => ({
        ignoreLog: !requireLog,
        ...(one.startsWith("k8s://") ? { keySecret: secretRefOf(one) } : { key: one }),
      })),
      ...keyless.map(({ issuer, subject }) => ({
        identities: [{ issuer: [{ equals: issuer }], subject: [{ wildcard: subject }] }],
      })),
    ],
    access: { hosts: hostsIn(images), secrets: secrets.map(secretRefOf) },
  };
  derived.set(options, known);
  return known;
}
