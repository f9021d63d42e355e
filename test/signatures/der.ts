// Just enough DER to write the certificates and timestamps of a test's own Sigstore.
import { createHash, generateKeyPairSync, randomBytes, sign, X509Certificate, type KeyObject } from "node:crypto";

export function tagged(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

export const sequence = (...parts: Buffer[]) => tagged(0x30, ...parts);
export const set = (...parts: Buffer[]) => tagged(0x31, ...parts);
export const octets = (bytes: Buffer) => tagged(0x04, bytes);
export const integer = (...bytes: number[]) => tagged(0x02, Buffer.from(bytes));
export const utf8 = (text: string) => tagged(0x0c, Buffer.from(text));
export const digits = (time: Date) => Buffer.from(time.toISOString().replace(/[-:T]|\.\d+/g, ""));
export const hash = (...parts: (Buffer | string)[]) =>
  parts.reduce((all, part) => all.update(part), createHash("sha256")).digest();

export function oid(text: string): Buffer {
  const [first = 0, second = 0, ...rest] = text.split(".").map(Number);
  const base128 = (value: number, last = 0): number[] => [
    ...(value > 127 ? base128(value >> 7, 128) : []),
    (value & 127) | last,
  ];
  return tagged(0x06, Buffer.from([first * 40 + second, ...rest.flatMap((value) => base128(value))]));
}

const TRUE = tagged(0x01, Buffer.from([255]));
export const ECDSA_SHA256 = sequence(oid("1.2.840.10045.4.3.2"));

export const extension = (id: string, value: Buffer, isCritical = false) =>
  sequence(oid(id), ...(isCritical ? [TRUE] : []), octets(value));

export const purpose = (id: string, isCritical = false) => [
  extension("2.5.29.15", tagged(0x03, Buffer.from([7, 0x80])), true),
  extension("2.5.29.37", sequence(oid(id)), isCritical),
];

const AUTHORITY = [
  extension("2.5.29.15", tagged(0x03, Buffer.from([1, 6])), true),
  extension("2.5.29.19", sequence(TRUE), true),
];

export const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
export const spkiOf = (key: KeyObject) => key.export({ type: "spki", format: "der" });
export const pemOf = (key: KeyObject) => key.export({ type: "spki", format: "pem" }).toString();

export interface Holder {
  name: Buffer;
  serial: Buffer;
  privateKey: KeyObject;
  certificate: X509Certificate;
}

export interface Draft {
  name: Buffer;
  serial: Buffer;
  publicKey: KeyObject;
  from: Date;
  to: Date;
  extensions: Buffer[];
}

export const newSerial = () => integer(1, ...randomBytes(8));

export function toBeSigned(
  { name, serial, publicKey, from, to, extensions }: Draft,
  issuer: Pick<Holder, "name">,
): Buffer {
  const validity = sequence(...[from, to].map((time) => tagged(0x17, digits(time).subarray(2))));
  const rest = [name, spkiOf(publicKey), tagged(0xa3, sequence(...extensions))];
  return sequence(tagged(0xa0, integer(2)), serial, ECDSA_SHA256, issuer.name, validity, ...rest);
}

export function issue(draft: Draft, issuer: Pick<Holder, "name" | "privateKey">): X509Certificate {
  const body = toBeSigned(draft, issuer);
  const signature = tagged(0x03, Buffer.from([0]), sign("sha256", body, issuer.privateKey));
  return new X509Certificate(sequence(body, ECDSA_SHA256, signature));
}

const DAY = 24 * 3600 * 1000;

/** A root unless it has an issuer, and an authority unless it has other extensions. */
export function newHolder(commonName: string, issuer?: Holder, extensions = AUTHORITY): Holder {
  const { publicKey, privateKey } = newKeys();
  const [name, serial] = [sequence(set(sequence(oid("2.5.4.3"), utf8(commonName)))), newSerial()];
  const draft = {
    name,
    serial,
    publicKey,
    from: new Date(Date.now() - DAY),
    to: new Date(Date.now() + DAY),
    extensions,
  };
  return { name, serial, privateKey, certificate: issue(draft, issuer ?? { name, privateKey }) };
}
