// URLs as Go's net/url reads them. A browser's parser, which is Node's, takes and changes much that Go's does not.
import { isIPv6 } from "node:net";
import { goQuoted } from "./go-text.ts";

export interface UrlParts {
  scheme: string;
  user: string;
  host: string;
  /** As it is written. Empty where no slash follows the scheme, as in `mailto:a@b`. */
  path: string;
  opaque: string;
  query: string;
}

const BAD_ESCAPE = /%(?![\da-fA-F]{2}).{0,2}/s;

export const hasBadEscape = (text: string) => BAD_ESCAPE.test(text);

/** The bytes that the text stands for, as one character each. */
const bytesOf = (text: string) =>
  Buffer.from(text)
    .toString("latin1")
    .replace(/%(..)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));

export const unescaped = (text: string) => Buffer.from(bytesOf(text), "latin1").toString();

export function escapedPath(path: string): string {
  if (/^[\w.~!$&'()*+,;=:@[\]%/-]*$/.test(path)) return path;
  const escape = (byte: string) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  return bytesOf(path).replace(/[^\w.~$&+,/:;=@-]/g, escape);
}

export function cut(text: string, separator: string): [string, string] {
  const index = text.indexOf(separator);
  return index < 0 ? [text, ""] : [text.slice(0, index), text.slice(index + 1)];
}

/** Its parts, or what is wrong with it. A request's URL is absolute or starts with a slash. */
export function parseUrl(text: string, isRequest: boolean): UrlParts | string {
  if (/[^ -~\u0080-\uffff]/.test(text)) return "net/url: invalid control character in URL";
  if (text === "") return "empty url";
  if (text.startsWith(":")) return "missing protocol scheme";
  const [prefix = ""] = /^[a-z][a-z\d+.-]*:/i.exec(text) ?? [];
  const [rest, query] = cut(text.slice(prefix.length), "?");
  const parts = { scheme: prefix.slice(0, -1).toLowerCase(), user: "", host: "", path: rest, opaque: "", query };
  if (text === "*") return parts;
  if (!rest.startsWith("/")) return prefix ? { ...parts, path: "", opaque: rest } : "invalid URI for request";

  const hasAuthority = prefix !== "" || (!isRequest && !rest.startsWith("///"));
  const [, authority = "", path = rest] = (hasAuthority && /^\/\/([^/]*)(.*)$/s.exec(rest)) || [];
  const at = authority.lastIndexOf("@");
  const [user, host] = [authority.slice(0, at + 1), authority.slice(at + 1)];
  const userProblem = /[^\w.:~!$&'()*+,;=%@-]/.test(user) ? "net/url: invalid userinfo" : escapeProblem(user);
  return hostProblem(host) ?? userProblem ?? escapeProblem(path) ?? { ...parts, user, host: unescaped(host), path };
}

function escapeProblem(text: string, pattern = BAD_ESCAPE): string | undefined {
  const [escape] = pattern.exec(text) ?? [];
  return escape && `invalid URL escape ${goQuoted(escape)}`;
}

function hostProblem(host: string): string | undefined {
  const isBracketed = host.startsWith("[");
  const end = isBracketed ? host.lastIndexOf("]") + 1 : host.lastIndexOf(":");
  if (isBracketed && end === 0) return "missing ']' in host";
  const port = end < 0 ? "" : host.slice(end);
  if (!/^(:\d*)?$/.test(port)) return `invalid port ${goQuoted(port)} after host`;
  const [char] = /[ #/?@\\^`{|}]/.exec(host) ?? [];
  if (char) return `invalid character ${goQuoted(char)} in host name`;
  // A host may escape only what is not ASCII, and the percent sign before a zone.
  const problem = escapeProblem(host, /%(?!25|[89a-fA-F][\da-fA-F]).{0,2}/s);
  return problem ?? (isBracketed && !isIPv6(unescaped(host.slice(1, end - 1))) ? "invalid IP-literal" : undefined);
}
