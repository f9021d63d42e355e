// From one entry of `verifyImages`, with its variables filled in, to what the verifier is asked.
import type { Attestor, Matcher } from "../../attestor.ts";
import { quorum } from "../../quorum.ts";
import { blocksIn } from "../../sigstore/pem.ts";
import { keyOf } from "../fields.ts";
import type { AttestorEntry, AttestorSet, Verification } from "./schema.ts";

export interface Quorum {
  needed: number;
  members: (Attestor | Quorum)[];
}

export interface Demands {
  patterns: string[];
  skipped: string[];
  /** Each must be met. */
  signers: Quorum[];
  attestations: { name?: string; type: string; signers: Quorum[] }[];
}

/** What Kyverno takes for an attestation that names no attestor: anyone who has a certificate of Fulcio's. */
const ANYONE: AttestorSet = { entries: [{ keyless: { ctlog: { ignoreSCT: true } } } as AttestorEntry] };

export function demandsOf(entry: Verification): Demands {
  const older = olderAttestorsOf(entry);
  const attestations = entry.attestations.map(({ name, type, predicateType, attestors }) => {
    const sets = [...attestors, ...older];
    const signers = (sets.length > 0 ? sets : [ANYONE]).map((set) => quorumOf(set, entry, false));
    return { name, type: type ?? predicateType ?? "", signers };
  });
  return {
    patterns: [...entry.imageReferences, ...(entry.image ? [entry.image] : [])],
    skipped: entry.skipImageReferences,
    signers: [...entry.attestors, ...(attestations.length > 0 ? [] : older)].map((set) => quorumOf(set, entry, true)),
    attestations,
  };
}

/** They sign the attestations if there are any, and otherwise the image. */
function olderAttestorsOf({ key, issuer, subject, roots, additionalExtensions }: Verification): AttestorSet[] {
  if (!key && !issuer && !subject) return [];
  const entry = key ? { keys: { publicKeys: key } } : { keyless: { issuer, subject, roots, additionalExtensions } };
  return [{ entries: [entry as AttestorEntry] }];
}

/** For a signature, each key in one text is an entry of its own. For an attestation, Kyverno reads only the first. */
function quorumOf({ count, entries }: AttestorSet, verification: Verification, splitsKeys: boolean): Quorum {
  const members = entries.flatMap((entry): Quorum["members"] => {
    if (entry.attestor) return [quorumOf(entry.attestor, verification, splitsKeys)];
    const attestor = attestorOf(entry, verification);
    const keys = splitsKeys ? blocksIn(attestor.key ?? "") : [];
    return keys.length > 1 ? keys.map((key) => ({ ...attestor, key })) : [attestor];
  });
  return { needed: count || members.length, members };
}

function attestorOf({ keys, certificates, keyless, ...entry }: AttestorEntry, verification: Verification): Attestor {
  const { rekor, ctlog } = keys ?? certificates ?? keyless ?? {};
  const key = keys?.publicKeys ?? (keys?.secret ? `k8s://${keys.secret.namespace}/${keys.secret.name}` : keys?.kms);
  const matchers = (wildcard?: string, regExp?: string): Matcher[] => [
    ...(wildcard ? [{ wildcard }] : []),
    ...(regExp ? [{ regExp }] : []),
  ];
  return {
    ...(key && keyOf(key)),
    // Kyverno's CRD fills in both with SHA-256.
    hash: [keys?.signatureAlgorithm, entry.signatureAlgorithm].find((hash) => hash && hash !== "sha256"),
    certificate: certificates?.cert,
    identities: keyless && [
      {
        issuer: matchers(keyless.issuer, keyless.issuerRegExp),
        subject: matchers(keyless.subject, keyless.subjectRegExp),
      },
    ],
    extensions: keyless?.additionalExtensions,
    annotations: entry.annotations ?? verification.annotations,
    roots: certificates?.certChain ?? keyless?.roots ?? verification.roots,
    rekorKey: rekor?.pubkey,
    ctlogKey: ctlog?.pubkey,
    tsaChain: ctlog?.tsaCertChain,
    ignoreLog: rekor?.ignoreTlog,
    ignoreSct: ctlog?.ignoreSCT,
    repository: entry.repository ?? verification.repository,
    ignoreAttestations: verification.type !== "SigstoreBundle",
  };
}

export const attestorsIn = (member: Attestor | Quorum): Attestor[] =>
  "members" in member ? member.members.flatMap(attestorsIn) : [member];

export const everyAttestorOf = ({ signers, attestations }: Demands) =>
  [...signers, ...attestations.flatMap((one) => one.signers)].flatMap(attestorsIn);

type Check = (attestor: Attestor) => Promise<string | undefined>;

/** Why too few of them pass the check, if too few do. */
export function shortfallOf({ needed, members }: Quorum, check: Check): Promise<string | undefined> {
  return quorum(
    needed,
    members.map((member) => ("members" in member ? shortfallOf(member, check) : check(member))),
  );
}
