// The fields of one entry of `verifyImages`.
import { z } from "zod";
import * as shared from "../fields.ts";

const { strictObject: fields } = z;
const { annotations, certificates, extensions, hash, optional, publicKey, regExp } = shared;
const text = optional();
const flag = z.boolean().optional();

const MOST = 32;
const upTo = <T extends z.ZodType>(item: T) =>
  z.array(item).max(MOST, `It has more than ${MOST} items. Split the rule.`);

const witnesses = {
  rekor: fields({ url: text, pubkey: publicKey, ignoreTlog: flag }).optional(),
  ctlog: fields({ pubkey: publicKey, ignoreSCT: flag, tsaCertChain: certificates }).optional(),
};

const keys = fields({
  publicKeys: shared.keyOrSecret,
  kms: shared.kms,
  secret: fields({ name: z.string().min(1), namespace: z.string().min(1) }).optional(),
  signatureAlgorithm: hash,
  ...witnesses,
}).refine((one) => one.publicKeys ?? one.kms ?? one.secret, "It has no key. Give it publicKeys or a secret.");

const signer = {
  keys: keys.optional(),
  certificates: fields({ cert: certificates, certChain: certificates, ...witnesses })
    .refine((one) => one.cert ?? one.certChain, "It has no certificate. Give it cert or certChain.")
    .optional(),
  keyless: fields({
    issuer: text,
    issuerRegExp: regExp,
    subject: text,
    subjectRegExp: regExp,
    roots: certificates,
    additionalExtensions: extensions,
    ...witnesses,
  }).optional(),
  annotations,
  repository: text,
  signatureAlgorithm: hash,
};

export type AttestorEntry = z.output<z.ZodObject<typeof signer>> & { attestor?: AttestorSet };

export interface AttestorSet {
  count?: number;
  entries: AttestorEntry[];
}

const attestorSet: z.ZodType<AttestorSet> = fields({
  count: z.int().min(0).optional(),
  entries: upTo(
    fields({ ...signer, attestor: z.lazy(() => attestorSet).optional() }).refine(
      (one) => [one.keys, one.certificates, one.keyless, one.attestor].filter(Boolean).length === 1,
      "Give it one of keys, certificates, keyless and attestor.",
    ),
  ).min(1, "It is empty. Add an attestor."),
});

const attestation = fields({
  name: text,
  type: text,
  predicateType: text,
  attestors: upTo(attestorSet).default([]),
  conditions: z.array(z.unknown()).optional(),
}).refine((one) => one.type ?? one.predicateType, "It has no type. Add one.");

export const verification = fields({
  type: optional(
    z.enum(["Cosign", "SigstoreBundle"], { error: ({ input }) => (input === "Notary" ? shared.NO_NOTARY : undefined) }),
  ),
  failureAction: z.enum(["Audit", "Enforce"]).optional(),
  imageReferences: z.array(z.string()).default([]),
  skipImageReferences: z.array(z.string()).default([]),
  attestors: upTo(attestorSet).default([]),
  attestations: upTo(attestation).default([]),
  annotations,
  repository: text,
  cosignOCI11: flag,
  mutateDigest: z.boolean().default(true),
  verifyDigest: z.boolean().default(true),
  required: z.boolean().default(true),
  useCache: z.boolean().default(true),
  imageRegistryCredentials: shared.credentials,
  validate: fields({ message: text, deny: fields({ conditions: z.unknown().optional() }).optional() }).optional(),

  // The older fields, from before Kyverno had `attestors`.
  image: text,
  key: shared.keyOrSecret,
  issuer: text,
  subject: text,
  roots: certificates,
  additionalExtensions: extensions,
}).refine((one) => one.image ?? one.imageReferences.length > 0, "It names no image. List them under imageReferences.");

export const verifications = upTo(verification);

export type Verification = z.output<typeof verification>;
