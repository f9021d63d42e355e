// Kyverno's `x509.decode`, which names a certificate's fields as Go does.
import { X509Certificate } from "node:crypto";
import type { Library, Value } from "../../../../cel/cel.ts";
import { fail } from "../../../../cel/errors.ts";

const NAME_LISTS = {
  Country: "C",
  Organization: "O",
  OrganizationalUnit: "OU",
  Locality: "L",
  Province: "ST",
  StreetAddress: "street",
  PostalCode: "postalCode",
};

const ALTERNATIVE_NAMES = { DNSNames: "DNS", EmailAddresses: "email", IPAddresses: "IP Address", URIs: "URI" };

/** Go's numbers for the usages, by OID. */
const USAGES = ["2.5.29.37.0", ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((last) => `1.3.6.1.5.5.7.3.${last}`)];

/** For each field, the rest of the items that start with its prefix. Go gives null for none. */
function listsIn(items: string[], prefixes: Record<string, string>, separator: string) {
  const entries = Object.entries(prefixes).map(([field, prefix]) => {
    const found = items.filter((item) => item.startsWith(prefix + separator)).map((it) => it.slice(prefix.length + 1));
    return [field, found.length > 0 ? found : null] as const;
  });
  return Object.fromEntries(entries);
}

function nameOf(text = ""): Value {
  const lines = text.split("\n").map((line) => line.replace(/\\(.)/g, "$1"));
  const { common, serial } = listsIn(lines, { common: "CN", serial: "serialNumber" }, "=");
  return { ...listsIn(lines, NAME_LISTS, "="), CommonName: common?.at(-1) ?? "", SerialNumber: serial?.at(-1) ?? "" };
}

const timeOf = (text: string) => new Date(text).toISOString().replace(".000", "");
const numberOf = (base64 = "") => BigInt(`0x0${Buffer.from(base64, "base64").toString("hex")}`);

function parse(pem: string): X509Certificate {
  try {
    return new X509Certificate(pem);
  } catch {
    return fail("the text is not a certificate in PEM");
  }
}

export function decodeCertificate(pem: string): Value {
  const certificate = parse(pem);
  const { publicKey, keyUsage } = certificate;
  const rsa = publicKey.asymmetricKeyType === "rsa" ? publicKey.export({ format: "jwk" }) : undefined;
  return {
    Raw: certificate.raw.toString("base64"),
    SerialNumber: Number(BigInt(`0x${certificate.serialNumber.replace("-", "")}`)),
    Subject: nameOf(certificate.subject),
    Issuer: nameOf(certificate.issuer),
    NotBefore: timeOf(certificate.validFrom),
    NotAfter: timeOf(certificate.validTo),
    IsCA: certificate.ca,
    ExtKeyUsage: keyUsage?.map((oid) => USAGES.indexOf(oid)).filter((usage) => usage >= 0) ?? null,
    PublicKey: rsa && { N: String(numberOf(rsa.n)), E: Number(numberOf(rsa.e)) },
    ...listsIn(certificate.subjectAltName?.split(", ") ?? [], ALTERNATIVE_NAMES, ":"),
  };
}

export const certificates: Library = {
  name: "x509",
  callCost: 5000,
  functions: { "x509.decode(string) -> dyn": decodeCertificate },
};
