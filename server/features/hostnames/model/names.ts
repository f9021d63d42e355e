import { domainToASCII } from "node:url";

/** Punycode takes quadratic time. A longer name stays as it is, which is no DNS name, and so counts as a pattern. */
const LONGEST_UNICODE_NAME = 1024;

/** The form in which names are stored and compared: trimmed, lower case, punycode, and with no final dot. */
export function normalize(name: string): string {
  const lower = name.trim().toLowerCase();
  // domainToASCII also parses URLs and numbers, so it only sees names that need it and hold no URL syntax.
  const needsPunycode = lower.length <= LONGEST_UNICODE_NAME && /[^ -~]/.test(lower) && !/[/\\?#%:@]/.test(lower);
  const ascii = needsPunycode ? domainToASCII(lower) || lower : lower;
  return ascii.replace(/(?<![.\s])\.$/, "");
}

/** The name one label up, or "" above a top-level name. */
export function parentOf(name: string): string {
  const dot = name.indexOf(".");
  return dot < 0 ? "" : name.slice(dot + 1);
}

/** The name and every name above it, longest first. */
export function lineage(name: string): string[] {
  const names = [];
  for (let at = name; at !== ""; at = parentOf(at)) names.push(at);
  return names;
}

/** These names and every name above them, each once. */
export function lineagesOf(names: readonly string[]): string[] {
  return [...new Set(names.flatMap(lineage))];
}

export function isAtOrBelow(name: string, domain: string): boolean {
  return name === domain || name.endsWith(`.${domain}`);
}

/** A hostname as an object uses it. */
export interface Host {
  /** Normalized, and without the `*.` of a wildcard. Empty for a pattern that may match anything. */
  name: string;
  /** How far below the name a wildcard reaches: one label in Ingress, any number in Gateway API. */
  wildcard?: "one" | "many";
}

export interface WrittenHost extends Host {
  /** As it was written. */
  hostname: string;
  /** It is the whole of an annotation that is not in its controller's format. */
  malformed?: true;
}

/** What a regular expression or another pattern must be taken for. */
export const ANY_NAME: Host = { name: "", wildcard: "many" };

export function parseHost(hostname: string, wildcard: "one" | "many"): WrittenHost {
  const name = normalize(hostname);
  const host = name.startsWith("*.") ? { name: name.slice(2), wildcard, hostname } : { name, hostname };
  const isPlain = host.name.length <= 253 && /^[\w-]+(\.[\w-]+)*$/.test(host.name);
  return isPlain ? host : { ...ANY_NAME, hostname };
}

/** A name with `*` and `?` anywhere in it. It counts as a wildcard below the labels that follow the last of them. */
export function parseGlob(hostname: string): WrittenHost {
  const last = Math.max(hostname.lastIndexOf("*"), hostname.lastIndexOf("?"));
  return { ...parseHost(last < 0 ? hostname : `*.${parentOf(hostname.slice(last))}`, "many"), hostname };
}

/** Whether a wildcard above the domain matches any name in it. */
export function reachesInto(host: Host, domain: string): boolean {
  if (host.wildcard === "one") return parentOf(domain) === host.name;
  return host.wildcard === "many" && (host.name === "" || domain.endsWith(`.${host.name}`));
}

/** At most 253 characters, in labels of letters, digits and inner dashes. */
export function isDnsName(name: string): boolean {
  return name.length <= 253 && name.split(".").every((label) => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(label));
}
