// An attestor's texts, parsed. What cannot be parsed is the fault of whoever wrote the rule.
import { createHash, createPublicKey, X509Certificate, type KeyObject } from "node:crypto";
import { TrustedRoot, type CertificateAuthority } from "@sigstore/protobuf-specs";
import { toTrustMaterial, type TrustMaterial } from "@sigstore/verify";
import { messageOf } from "../../../support/errors.ts";
import type { Attestor } from "../attestor.ts";
import { certificatesIn, publicKeyIn } from "./pem.ts";
import { PUBLIC_ROOT } from "./public-root.ts";

export type Log = TrustMaterial["tlogs"][number];

export interface Authority {
  certificates: X509Certificate[];
  start?: Date;
  end?: Date;
}

export interface Root {
  authorities: Authority[];
  timestampers: Authority[];
  logs: Log[];
  ctlogs: Log[];
}

export interface Trust extends Root {
  attestor: Attestor;
  key?: KeyObject;
  certificate?: X509Certificate;
}

const MOST_AUTHORITIES = 32;

export function parseRoot(json: string | undefined): Root {
  const root = TrustedRoot.fromJSON(json ? JSON.parse(json) : PUBLIC_ROOT);
  if (!root.mediaType.includes("sigstore.trustedroot")) throw new Error("it lacks the mediaType of a trusted root");
  const { certificateAuthorities, timestampAuthorities, tlogs, ctlogs } = root;
  const issuers = [...certificateAuthorities, ...timestampAuthorities].flatMap((one) => one.certChain?.certificates);
  if (issuers.length + tlogs.length + ctlogs.length > 2 * MOST_AUTHORITIES) throw new Error("it is too long");
  const material = toTrustMaterial({ ...root, certificateAuthorities: [], timestampAuthorities: [] });
  return {
    authorities: certificateAuthorities.map(authorityOf),
    timestampers: timestampAuthorities.map(authorityOf),
    logs: material.tlogs,
    ctlogs: material.ctlogs,
  };
}

function authorityOf({ certChain, validFor }: CertificateAuthority): Authority {
  return {
    ...validFor,
    certificates: (certChain?.certificates ?? []).map(({ rawBytes }) => new X509Certificate(rawBytes)),
  };
}

export const servesAt = ({ start, end }: Authority, time: Date) => (start ?? time) <= time && time <= (end ?? time);

/** `fallback` is the Config's root. */
export function trustOf(attestor: Attestor, fallback: () => Root): Trust {
  function parse<T>(text: string | undefined, what: string, parser: (text: string) => T): T | undefined {
    try {
      return text === undefined ? undefined : parser(text);
    } catch (error) {
      throw new Error(`the ${what} cannot be read: ${messageOf(error)}`, { cause: error });
    }
  }
  const root = parse(attestor.trustedRoot, "trusted root", parseRoot) ?? fallback();
  return {
    attestor,
    key: parse(attestor.key, "key", publicKeyIn),
    certificate: parse(attestor.certificate, "certificate", someCertificates)?.[0],
    authorities: parse(attestor.roots, "roots", authoritiesIn) ?? root.authorities,
    timestampers: parse(attestor.tsaChain, "chain of the timestamp authority", authoritiesIn) ?? root.timestampers,
    logs: parse(attestor.rekorKey, "key of the transparency log", logsIn) ?? root.logs,
    ctlogs: parse(attestor.ctlogKey, "key of the certificate log", logsIn) ?? root.ctlogs,
  };
}

const someCertificates = (pem: string) => certificatesIn(pem, 1);

const authoritiesIn = (pem: string) => [{ certificates: someCertificates(pem) }];

function logsIn(pem: string): Log[] {
  const publicKey = publicKeyIn(pem);
  const logID = createHash("sha256").update(derOf(publicKey)).digest();
  return [{ logID, publicKey, baseURL: "", validFor: { start: new Date(0), end: new Date("9999") } }];
}

export const derOf = (key: KeyObject | string) =>
  (typeof key === "string" ? createPublicKey(key) : key).export({ type: "spki", format: "der" });
