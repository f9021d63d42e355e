import { isIP } from "node:net";
import { isDnsName, normalize } from "./names.ts";
import { publicSuffixes } from "./public-suffixes.ts";

export interface NameProblem {
  code: string;
  message: string;
  remedy: string;
}

/** Why nobody may claim this name, if that is so. */
export function nameProblem(name: string): NameProblem | undefined {
  const problem = (code: string, message: string, remedy: string) => ({ code, message, remedy });
  const example = "such as shop.example.com";

  if (isIP(name.replace(/^\[|\]$/g, "")) || /^(\d+\.)+\d+$/.test(name)) {
    return problem("ip-address", "This is an IP address.", `Claim a DNS name, ${example}.`);
  }
  if (/[/:?#@]/.test(name)) {
    return problem("url", "This is a URL.", `Give the name alone, with no scheme, port or path, ${example}.`);
  }
  if (name.includes("*")) {
    return problem("wildcard", "This is a wildcard.", 'Drop the "*.": a Domain covers every name below it.');
  }
  if (!isDnsName(name)) {
    const remedy = isDnsName(normalize(name))
      ? `Write it as ${normalize(name)}.`
      : "Use at most 253 characters, in labels of 1 to 63 letters, digits and inner dashes.";
    return problem("invalid-name", "This is not a DNS name in its stored form.", remedy);
  }
  if (!name.includes(".")) {
    return problem("single-label", "This is a single label.", `Give the full name, ${example}.`);
  }
  if (isPublicSuffix(name)) {
    return problem("public-suffix", "This is a public suffix.", `Claim a name below it, such as example.${name}.`);
  }
  return undefined;
}

export function isPublicSuffix(name: string): boolean {
  const { isIcann, publicSuffix } = publicSuffixes().parse(name);
  return isIcann === true && publicSuffix === name;
}
