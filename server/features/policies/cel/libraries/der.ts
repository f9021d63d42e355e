// Enough of DER, the encoding of certificates, to read one.
import { fail } from "../../../../cel/errors.ts";

export interface Element {
  tag: number;
  /** With its tag and its length. */
  raw: Buffer;
  body: Buffer;
}

export const malformed = () => fail("the text is not a certificate or a certificate request in PEM");

/** The elements that follow one another in these bytes. */
export function elementsIn(bytes: Buffer = Buffer.alloc(0)): Element[] {
  const elements = [];
  for (let at = 0; at < bytes.length;) {
    const first = bytes[at + 1] ?? malformed();
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + lengthBytes;
    if (first === 0x80 || lengthBytes > 4 || start > bytes.length) malformed();
    const end = start + (lengthBytes === 0 ? first : bytes.readUIntBE(at + 2, lengthBytes));
    if (end > bytes.length) malformed();
    elements.push({ tag: bytes.readUInt8(at), raw: bytes.subarray(at, end), body: bytes.subarray(start, end) });
    at = end;
  }
  return elements;
}

export const childrenOf = (element: Element | undefined) => elementsIn(element?.body);

export const integerOf = (element: Element | undefined) => BigInt(`0x0${element?.body.toString("hex") ?? ""}`);

/** An object identifier, such as [2, 5, 4, 3]. */
export function oidOf(element: Element | undefined): number[] {
  const arcs = [];
  let arc = 0;
  for (const byte of element?.body ?? []) {
    arc = arc * 128 + (byte & 0x7f);
    if (byte >= 0x80) continue;
    arcs.push(arc);
    arc = 0;
  }
  const [first = 0, ...rest] = arcs;
  const top = Math.min(Math.floor(first / 40), 2);
  return [top, first - 40 * top, ...rest];
}
