import { isIP } from "node:net";
import { fail, quoted } from "../errors.ts";
import type { Library } from "../library.ts";
import { Opaque } from "../values/value.ts";

class Ip extends Opaque {
  readonly type = "net.IP";
  /** In ones and zeros: 32 of them, or 128. */
  readonly bits: string;

  constructor(bits: string) {
    super();
    this.bits = bits;
  }

  override equals(other: this): boolean {
    return this.bits === other.bits;
  }

  override plain(): string {
    const groups = (pattern: RegExp) => this.bits.match(pattern)?.map((group) => parseInt(group, 2)) ?? [];
    if (this.bits.length === 32) return groups(/.{8}/g).join(".");
    return shortest(
      groups(/.{16}/g)
        .map((group) => group.toString(16))
        .join(":"),
    );
  }
}

class Cidr extends Opaque {
  readonly type = "net.CIDR";
  readonly ip: Ip;
  readonly prefix: string;

  constructor(ip: Ip, length: number) {
    super();
    this.ip = ip;
    this.prefix = ip.bits.slice(0, length);
  }

  override equals(other: this): boolean {
    return this.ip.equals(other.ip) && this.prefix === other.prefix;
  }

  override plain(): string {
    return `${this.ip.plain()}/${this.prefix.length}`;
  }

  has({ bits }: Ip): boolean {
    return bits.length === this.ip.bits.length && bits.startsWith(this.prefix);
  }
}

/** A URL writes an IPv6 address in its canonical form. */
const shortest = (address: string) => new URL(`http://[${address}]`).hostname.slice(1, -1);

const binary = (groups: string[], base: number, width: number) =>
  groups.map((group) => parseInt(group, base).toString(2).padStart(width, "0")).join("");

const MAPPED_IPV4 = "0".repeat(80) + "1".repeat(16);
const LONGEST_ADDRESS = 45;

/** Kubernetes takes no zone, and no IPv4 address that is mapped into IPv6. */
function parseIp(text: string): Ip | undefined {
  const family = text.length > LONGEST_ADDRESS || text.includes("%") ? 0 : isIP(text);
  if (family !== 6) return family === 4 ? new Ip(binary(text.split("."), 10, 8)) : undefined;
  const [head = "", tail = ""] = shortest(text)
    .split("::")
    .map((half) => binary(half.match(/\w+/g) ?? [], 16, 16));
  const bits = head + tail.padStart(128 - head.length, "0");
  return bits.startsWith(MAPPED_IPV4) ? undefined : new Ip(bits);
}

function parseCidr(text: string): Cidr | undefined {
  const [, address = "", length] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const parsed = parseIp(address);
  return parsed && Number(length) <= parsed.bits.length ? new Cidr(parsed, Number(length)) : undefined;
}

const ip = (text: string) => parseIp(text) ?? fail(`${quoted(text)} is no IP address`);
const cidr = (text: string) => parseCidr(text) ?? fail(`${quoted(text)} is no CIDR, such as 10.0.0.0/8`);
const covers = (outer: Cidr, inner: Cidr) => outer.has(inner.ip) && outer.prefix.length <= inner.prefix.length;

/** By the bits of an IPv4 and of an IPv6 address. */
const isLike =
  (v4: RegExp, v6: RegExp) =>
  ({ bits }: Ip) =>
    (bits.length === 32 ? v4 : v6).test(bits);
const isUnspecified = isLike(/^0+$/, /^0+$/);
const isLoopback = isLike(/^01111111/, /^0+1$/);
const isLinkLocalUnicast = isLike(/^1010100111111110/, /^1111111010/);
const isMulticastOrBroadcast = isLike(/^1110|^1+$/, /^1{8}/);

/** Each address is parsed and printed by way of a URL, which takes about as long as this much other work. */
const ADDRESS_COST = 10;

export const network: Library = {
  name: "network",
  types: ["net.IP", "net.CIDR"],
  callCost: ADDRESS_COST,
  functions: {
    "ip(string) -> net.IP": ip,
    "isIP(string) -> bool": (text: string) => parseIp(text) !== undefined,
    "ip.isCanonical(string) -> bool": (text: string) => ip(text).plain() === text,
    "string(net.IP) -> string": (address: Ip) => address.plain(),
    "<net.IP>.family() -> int": ({ bits }: Ip) => (bits.length === 32 ? 4 : 6),
    "<net.IP>.isUnspecified() -> bool": isUnspecified,
    "<net.IP>.isLoopback() -> bool": isLoopback,
    "<net.IP>.isLinkLocalUnicast() -> bool": isLinkLocalUnicast,
    "<net.IP>.isLinkLocalMulticast() -> bool": isLike(/^1110{21}/, /^1{8}.{4}0010/),
    "<net.IP>.isGlobalUnicast() -> bool": (address: Ip) =>
      ![isUnspecified, isLoopback, isLinkLocalUnicast, isMulticastOrBroadcast].some((is) => is(address)),

    "cidr(string) -> net.CIDR": cidr,
    "isCIDR(string) -> bool": (text: string) => parseCidr(text) !== undefined,
    "string(net.CIDR) -> string": (range: Cidr) => range.plain(),
    "<net.CIDR>.containsIP(net.IP) -> bool": (range: Cidr, address: Ip) => range.has(address),
    "<net.CIDR>.containsIP(string) -> bool": (range: Cidr, text: string) => range.has(ip(text)),
    "<net.CIDR>.containsCIDR(net.CIDR) -> bool": covers,
    "<net.CIDR>.containsCIDR(string) -> bool": (range: Cidr, text: string) => covers(range, cidr(text)),
    "<net.CIDR>.ip() -> net.IP": (range: Cidr) => range.ip,
    "<net.CIDR>.prefixLength() -> int": ({ prefix }: Cidr) => prefix.length,
    "<net.CIDR>.masked() -> net.CIDR": ({ ip: { bits }, prefix }: Cidr) =>
      new Cidr(new Ip(prefix.padEnd(bits.length, "0")), prefix.length),
  },
};
