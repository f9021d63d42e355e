// The fields of an ImageValidatingPolicy.
import { z } from "zod";
import { distinct, filled, lacking, named, some, upTo, validatingPolicy } from "../../../policies/cel/schemas.ts";
import * as shared from "../fields.ts";

const { strictObject: fields } = z;
const { certificates, optional, publicKey, regExp } = shared;
const text = optional();
const flag = z.boolean().optional();
const MOST = 32;

const valueOr = (value: typeof text) =>
  fields({ value, expression: text })
    .refine((one) => one.value ?? one.expression, "Give it a value or an expression.")
    .optional();

const identity = fields({
  issuer: text,
  issuerRegExp: regExp,
  subject: text,
  subjectRegExp: regExp,
  subjectExpression: text,
}).refine((one) => Object.values(one).some(Boolean), "It would trust anyone. Give it an issuer and a subject.");

const cosign = fields({
  key: fields({ data: shared.keyOrSecret, expression: text, kms: shared.kms, hashAlgorithm: shared.hash })
    .refine((one) => one.data ?? one.expression ?? one.kms, "It has no key. Give it data or an expression.")
    .optional(),
  keyless: fields({
    identities: some(identity).max(MOST),
    roots: certificates,
    additionalExtensions: shared.extensions,
  }).optional(),
  certificate: fields({ cert: valueOr(certificates), certChain: valueOr(certificates) })
    .refine((one) => one.cert ?? one.certChain, "It has no certificate. Give it cert or certChain.")
    .optional(),
  ctlog: fields({
    url: text,
    rekorPubKey: publicKey,
    ctLogPubKey: publicKey,
    tsaCertChain: certificates,
    insecureIgnoreTlog: flag,
    insecureIgnoreSCT: flag,
  }).optional(),
  source: fields({
    repository: text,
    tagPrefix: optional(z.string().regex(/^\w[\w.-]{0,50}$/, "It cannot be the start of a tag.")),
    PullSecrets: upTo(MOST, fields({ name: filled })).optional(),
  }).optional(),
  annotations: shared.annotations,
  trustedRoot: valueOr(text),
  tuf: z
    .never("Gatehouse fetches no root by TUF. Put it under trustedRoot, or in the Config's signatures.trustedRoot.")
    .optional(),
}).refine(
  (one) => [one.key, one.keyless, one.certificate].filter(Boolean).length === 1,
  "Give it one of key, keyless and certificate.",
);

// The first error alone, so that one with `notary` is not also told that it lacks `cosign`.
const attestor = z.looseObject({ notary: z.never(shared.NO_NOTARY).optional() }).pipe(fields({ name: filled, cosign }));

const attestation = fields({
  name: filled,
  referrer: z.never(lacking("read the referrers that Notary signs")).optional(),
  intoto: fields({ type: filled }),
});

const imageRule = fields({ glob: optional(z.string().max(1024)), expression: text }).refine(
  (one) => Boolean(one.glob) !== Boolean(one.expression),
  "Give either a glob or an expression.",
);

const on = z.boolean().default(true);

export const imageValidatingPolicy = validatingPolicy.extend({
  attestors: upTo(MOST, attestor).superRefine(distinct("name")).default([]),
  attestations: upTo(MOST, attestation).superRefine(distinct("name")).default([]),
  images: upTo(MOST, named).default([]),
  matchImageReferences: upTo(100, imageRule).default([]),
  credentials: shared.credentials,
  validationConfigurations: fields({ mutateDigest: on, verifyDigest: on, required: on }).prefault({}),
});

export type Spec = z.output<typeof imageValidatingPolicy>;
export type Cosign = z.output<typeof cosign>;
