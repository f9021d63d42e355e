// Kyverno's `x509.decode` and `x509_decode`, which name the fields of a certificate or of a request as Go does.
import type { Library, Value } from "../../../../cel/cel.ts";
import { parseUrl, unescaped } from "../../../../cel/libraries/go-url.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import { childrenOf, type Element, elementsIn, integerOf, malformed, oidOf } from "./der.ts";

const [BOOLEAN, INTEGER, UTC_TIME, FIRST_TAGGED, EXTENSIONS] = [0x01, 0x02, 0x17, 0xa0, 0xa3];
const [EMAIL, DNS, URI, IP] = [0x81, 0x82, 0x86, 0x87];

// Go's numbers for these are their places in the lists.
const USAGES = ["2.5.29.37.0", ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((last) => `1.3.6.1.5.5.7.3.${last}`)];
const KEY_ALGORITHMS = ["", "1.2.840.113549.1.1.1", "1.2.840.10040.4.1", "1.2.840.10045.2.1", "1.3.101.112"];
const SIGNATURE_ALGORITHMS = [
  "",
  ...[2, 4, 5, 11, 12, 13].map((last) => `1.2.840.113549.1.1.${last}`),
  "1.2.840.10040.4.3",
  "2.16.840.1.101.3.4.3.2",
  ...["1", "3.2", "3.3", "3.4"].map((last) => `1.2.840.10045.4.${last}`),
];

const NAME_LISTS = {
  Country: 6,
  Locality: 7,
  Province: 8,
  StreetAddress: 9,
  Organization: 10,
  OrganizationalUnit: 11,
  PostalCode: 17,
};

const orNull = <T>(list: T[]) => (list.length > 0 ? list : null);
const base64 = (bytes: Buffer | undefined) => bytes?.toString("base64") ?? null;
const dotted = (element: Element | undefined) => oidOf(element).join(".");
const algorithmIn = (known: string[], element: Element | undefined) =>
  Math.max(known.indexOf(dotted(childrenOf(element)[0])), 0);
const textsOf = (names: Element[], tag: number) =>
  names.filter((name) => name.tag === tag).map(({ body }) => body.toString());

function nameOf(name: Element | undefined) {
  const Names = childrenOf(name)
    .flatMap(childrenOf)
    .map(childrenOf)
    .map(([type, value]) => ({ Type: oidOf(type), Value: value?.body.toString() ?? "" }));
  const valuesOf = (last: number) =>
    Names.filter(({ Type }) => Type.join(".") === `2.5.4.${last}`).map((one) => one.Value);
  return {
    ...Object.fromEntries(Object.entries(NAME_LISTS).map(([field, last]) => [field, orNull(valuesOf(last))])),
    CommonName: valuesOf(3).at(-1) ?? "",
    SerialNumber: valuesOf(5).at(-1) ?? "",
    Names: orNull(Names),
    ExtraNames: null,
  };
}

function timeOf(time: Element | undefined): string {
  const digits = time?.body.toString() ?? "";
  const century = time?.tag !== UTC_TIME ? "" : digits < "50" ? "20" : "19";
  return (century + digits).replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z");
}

function addressOf({ body }: Element): string {
  if (body.length === 4) return body.join(".");
  if (body.length !== 16) malformed();
  return new URL(`http://[${body.toString("hex").replace(/.{4}(?!$)/g, "$&:")}]`).hostname.slice(1, -1);
}

function uriOf(text: string) {
  const url = parseUrl(text, false);
  if (typeof url === "string") return malformed();
  return { Scheme: url.scheme, Host: url.host, Path: unescaped(url.path), Opaque: url.opaque, RawQuery: url.query };
}

/** Each extension's contents, by its identifier. */
type Extensions = (oid: string) => Element | undefined;

/** What a certificate and a request both have. */
function commonFields(subject: Element | undefined, keyInfo: Element | undefined, list: Element | undefined) {
  const all = childrenOf(list).map(childrenOf);
  const extension: Extensions = (oid) => elementsIn(all.find(([id]) => dotted(id) === oid)?.at(-1)?.body)[0];
  const names = childrenOf(extension("2.5.29.17"));
  const [algorithm, key] = childrenOf(keyInfo);
  const PublicKeyAlgorithm = algorithmIn(KEY_ALGORITHMS, algorithm);
  const [modulus, exponent] = PublicKeyAlgorithm === 1 ? childrenOf(elementsIn(key?.body.subarray(1))[0]) : [];
  if (!key || key.body.length > 4096) malformed();
  const fields = {
    Subject: nameOf(subject),
    RawSubject: base64(subject?.raw),
    RawSubjectPublicKeyInfo: base64(keyInfo?.raw),
    PublicKeyAlgorithm,
    PublicKey: modulus ? { N: String(integerOf(modulus)), E: Number(integerOf(exponent)) } : null,
    Extensions: orNull(
      all.map((parts) => ({
        Id: oidOf(parts[0]),
        Critical: parts[1]?.tag === BOOLEAN,
        Value: base64(parts.at(-1)?.body),
      })),
    ),
    DNSNames: orNull(textsOf(names, DNS)),
    EmailAddresses: orNull(textsOf(names, EMAIL)),
    IPAddresses: orNull(names.filter(({ tag }) => tag === IP).map(addressOf)),
    URIs: orNull(textsOf(names, URI).map(uriOf)),
  };
  return { fields, extension };
}

function usesOf(extension: Extensions) {
  const constraints = childrenOf(extension("2.5.29.19"));
  const pathLength = constraints.find(({ tag }) => tag === INTEGER);
  const usages = childrenOf(extension("2.5.29.37"));
  const bits = Array.from(extension("2.5.29.15")?.body.subarray(1, 3) ?? [], (byte) =>
    byte.toString(2).padStart(8, "0"),
  );
  const access = childrenOf(extension("1.3.6.1.5.5.7.1.1")).map(childrenOf);
  const urlsFor = (last: number) =>
    orNull(textsOf(access.filter(([method]) => dotted(method) === `1.3.6.1.5.5.7.48.${last}`).flat(), URI));
  const points = childrenOf(extension("2.5.29.31")).flatMap((point) => childrenOf(point).slice(0, 1));
  return {
    BasicConstraintsValid: extension("2.5.29.19") !== undefined,
    IsCA: constraints.some(({ tag, body }) => tag === BOOLEAN && body[0] !== 0),
    MaxPathLen: pathLength || !extension("2.5.29.19") ? Number(integerOf(pathLength)) : -1,
    MaxPathLenZero: pathLength !== undefined && integerOf(pathLength) === 0n,
    KeyUsage: parseInt(`0${Array.from(bits.join("")).reverse().join("")}`, 2),
    ExtKeyUsage: orNull(usages.map((usage) => USAGES.indexOf(dotted(usage))).filter((usage) => usage >= 0)),
    SubjectKeyId: base64(extension("2.5.29.14")?.body),
    AuthorityKeyId: base64(childrenOf(extension("2.5.29.35")).find(({ tag }) => tag === 0x80)?.body),
    OCSPServer: urlsFor(1),
    IssuingCertificateURL: urlsFor(2),
    CRLDistributionPoints: orNull(textsOf(points.flatMap(childrenOf).flatMap(childrenOf), URI)),
    PolicyIdentifiers: orNull(childrenOf(extension("2.5.29.32")).map((policy) => oidOf(childrenOf(policy)[0]))),
  };
}

function certificateOf(parts: Element[]) {
  const version = parts[0]?.tag === FIRST_TAGGED ? childrenOf(parts.shift())[0] : undefined;
  const [serial, , issuer, validity, subject, keyInfo] = parts;
  const { fields, extension } = commonFields(
    subject,
    keyInfo,
    childrenOf(parts.find(({ tag }) => tag === EXTENSIONS))[0],
  );
  const [NotBefore = malformed(), NotAfter = malformed()] = childrenOf(validity).map(timeOf);
  return {
    ...fields,
    ...usesOf(extension),
    Version: Number(integerOf(version)) + 1,
    SerialNumber: Number(integerOf(serial)),
    Issuer: nameOf(issuer),
    RawIssuer: base64(issuer?.raw),
    NotBefore,
    NotAfter,
  };
}

function requestOf([version, subject, keyInfo, attributes]: Element[]) {
  const [, asked] =
    childrenOf(attributes)
      .map(childrenOf)
      .find(([type]) => dotted(type) === "1.2.840.113549.1.9.14") ?? [];
  return { ...commonFields(subject, keyInfo, childrenOf(asked)[0]).fields, Version: Number(integerOf(version)) };
}

export function decodeCertificate(this: Meter, pem: string): Value {
  this.charge(1000 + pem.length * 2);
  const [, isRequest, text = ""] = /^-----BEGIN CERTIFICATE( REQUEST)?-----([^-]*)-----END /m.exec(pem) ?? malformed();
  const [whole] = elementsIn(Buffer.from(text, "base64"));
  const [signed, algorithm, signature] = childrenOf(whole);
  return {
    ...(isRequest ? requestOf(childrenOf(signed)) : certificateOf(childrenOf(signed))),
    Raw: base64(whole?.raw),
    Signature: base64(signature?.body.subarray(1)),
    SignatureAlgorithm: algorithmIn(SIGNATURE_ALGORITHMS, algorithm),
  };
}

export const certificates: Library = { name: "x509", functions: { "x509.decode(string) -> dyn": decodeCertificate } };
