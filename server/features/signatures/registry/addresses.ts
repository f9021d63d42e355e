// A Pod's image names a host that a tenant chose, so only a host that an administrator named may be inside the network.
import { lookup, Resolver } from "node:dns/promises";
import { BlockList, isIP, isIPv6, type LookupFunction } from "node:net";
import { SECOND } from "../../../support/time.ts";
import { Rejected } from "../errors.ts";

/** A host's addresses. `isNamed` says whether an administrator chose it. */
export type Resolve = (hostname: string, isNamed: boolean) => Promise<string[]>;

const INTERNAL_V4 = [
  ["0.0.0.0", 8],
  ["10.0.0.0", 8],
  // GKE's Services.
  ["34.118.224.0", 20],
  ["100.64.0.0", 10],
  ["127.0.0.0", 8],
  // Azure's service for its nodes.
  ["168.63.129.16", 32],
  ["169.254.0.0", 16],
  ["172.16.0.0", 12],
  ["192.0.0.0", 24],
  ["192.168.0.0", 16],
  ["198.18.0.0", 15],
  ["224.0.0.0", 3],
] as const;

const INTERNAL_V6 = [
  ["::", 96],
  ["64:ff9b:1::", 48],
  ["fc00::", 7],
  ["fe80::", 9],
  ["ff00::", 8],
] as const;

let internal: BlockList | undefined;

function internalRanges(): BlockList {
  const ranges = new BlockList();
  for (const [network, bits] of INTERNAL_V4) {
    ranges.addSubnet(network, bits);
    // The same addresses through NAT64.
    ranges.addSubnet(`64:ff9b::${network}`, 96 + bits, "ipv6");
  }
  for (const [network, bits] of INTERNAL_V6) ranges.addSubnet(network, bits, "ipv6");
  return ranges;
}

export const isInternal = (address: string) =>
  (internal ??= internalRanges()).check(address, isIPv6(address) ? "ipv6" : "ipv4");

export const isLoopback = ({ hostname }: URL) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

export const insideTheNetwork = (host: string) =>
  new Rejected(
    `${host} has a loopback, link-local or private address, and neither the rule nor signatures.registries names it`,
  );

/** A socket skips the lookup for an address, so that is checked here. */
export function isInternalLiteral({ hostname }: URL): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  return isIP(address) !== 0 && isInternal(address);
}

/** The socket dials the very addresses that were checked, so a second answer of DNS cannot change them. */
export function checkedLookup(resolve: Resolve, isNamed: boolean): LookupFunction {
  async function addressesOf(hostname: string) {
    // Probes have such an image, and readiness must not wait for DNS.
    if (hostname.endsWith(".invalid")) throw new Rejected(`there is no host ${hostname}`);
    const addresses = hostname === "localhost" ? ["127.0.0.1", "::1"] : await resolve(hostname, isNamed);
    if (!isNamed && addresses.some(isInternal)) throw insideTheNetwork(hostname);
    if (addresses.length === 0) throw new Error("its name has no address");
    return addresses.map((address) => ({ address, family: isIP(address) }));
  }
  return (hostname, _options, done) => {
    addressesOf(hostname).then(
      (addresses) => done(null, addresses),
      (error: Error) => done(error, []),
    );
  };
}

/**
 * The system's lookup knows /etc/hosts and the search domains, but two that hang hold up all others.
 * So it serves only named hosts, once at a time for each.
 */
export function systemResolver(): Resolve {
  const resolver = new Resolver({ timeout: SECOND, tries: 2 });
  const pending = new Map<string, Promise<string[]>>();
  return async (hostname, isNamed) => {
    if (!isNamed) {
      const answers = await Promise.allSettled([resolver.resolve4(hostname), resolver.resolve6(hostname)]);
      return answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
    }
    const find = async () => (await lookup(hostname, { all: true })).map(({ address }) => address);
    const found = pending.get(hostname) ?? find().finally(() => pending.delete(hostname));
    pending.set(hostname, found);
    return found;
  };
}
