// Who a certificate was issued to. @sigstore/verify would take a subject for a pattern that may match anywhere.
import type { X509Certificate } from "node:crypto";
import { ASN1Obj } from "@sigstore/core";
import { matches } from "../../../cel/libraries/regex.ts";
import { Evaluation } from "../../../cel/run/evaluation.ts";
import { truncate } from "../../../support/text.ts";
import { matchesWildcard } from "../../policies/classic/wildcard.ts";
import type { Attestor, Matcher } from "../attestor.ts";
import { parsed } from "./certificates.ts";
import { FULCIO, NAMED_EXTENSIONS, oidOf } from "./pem.ts";

const ALTERNATIVE_NAMES = "2.5.29.17";
const LONGEST_NAME = 2048;

/** Why the certificate is not the attestor's, if it is not. */
export function identityFault(certificate: X509Certificate, { identities, extensions = {} }: Attestor) {
  const all = new Map(parsed(certificate).extensions.map(({ subs }) => [subs[0]?.toOID(), subs.at(-1)?.value]));
  function extension(oid: string): string | undefined {
    const value = all.get(oid);
    const isBare = Number(oid.slice(FULCIO.length + 1)) <= NAMED_EXTENSIONS.length;
    return (value && (isBare ? value : ASN1Obj.parseBuffer(Buffer.from(value)).value))?.toString();
  }
  const issuer = extension(`${FULCIO}.8`) ?? extension(`${FULCIO}.1`) ?? "";
  const subjects = subjectsIn(all.get(ALTERNATIVE_NAMES));
  const meter = new Evaluation({});
  const fits = (text: string, matchers: Matcher[]) =>
    text.length <= LONGEST_NAME && matchers.every((matcher) => isMatch(matcher, text, meter));

  const isTrusted = identities?.some(
    (one) => fits(issuer, one.issuer) && (one.subject.length === 0 || subjects.some((name) => fits(name, one.subject))),
  );
  if (isTrusted === false) return `it was made by ${quoted(subjects[0])} of ${quoted(issuer)}, who is not trusted`;
  for (const [name, wildcard] of Object.entries(extensions)) {
    const found = extension(oidOf(name) ?? "");
    if (found === undefined || !fits(found, [{ wildcard }])) return `its certificate has ${quoted(found)} as ${name}`;
  }
  return undefined;
}

const quoted = (text = "") => JSON.stringify(truncate(text, 200));

function isMatch(matcher: Matcher, text: string, meter: Evaluation): boolean {
  if ("equals" in matcher) return text === matcher.equals;
  return "wildcard" in matcher ? matchesWildcard(matcher.wildcard, text) : matches.call(meter, text, matcher.regExp);
}

/** E-mail addresses, hosts and URIs, and the user names that Fulcio writes as other names. */
function subjectsIn(extension: Buffer | undefined): string[] {
  return (extension ? ASN1Obj.parseBuffer(Buffer.from(extension)).subs.slice(0, 16) : []).flatMap(
    ({ tag, value, subs }) => {
      if ([1, 2, 6].includes(tag.number)) return value.toString();
      return (tag.number === 0 && subs[0]?.toOID() === `${FULCIO}.7` && subs[1]?.subs[0]?.value.toString()) || [];
    },
  );
}
