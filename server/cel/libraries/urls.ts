import { fail, quoted } from "../errors.ts";
import type { Library } from "../library.ts";
import { CHARACTER_COST } from "../values/compare.ts";
import { type Meter, Opaque } from "../values/value.ts";
import { cut, escapedPath, hasBadEscape, parseUrl, unescaped, type UrlParts } from "./go-url.ts";

class Url extends Opaque {
  readonly type = "kubernetes.URL";
  readonly parts: UrlParts;
  readonly #identity: string;

  constructor(text: string) {
    super();
    const [beforeFragment, fragment] = cut(text, "#");
    const asRequest = hasBadEscape(fragment) ? "invalid URL escape" : parseUrl(text, true);
    const parts = typeof asRequest === "string" ? asRequest : parseUrl(beforeFragment, false);
    this.parts = typeof parts === "string" ? fail(`${quoted(text)} is no URL: ${parts.slice(0, 200)}`) : parts;
    this.#identity = JSON.stringify({ ...this.parts, path: escapedPath(this.parts.path), fragment });
  }

  override equals(other: this, meter: Meter): boolean {
    meter.charge(this.#identity.length * CHARACTER_COST);
    return this.#identity === other.#identity;
  }
}

function queryOf(query: string): Record<string, string[]> {
  const values = new Map<string, string[]>();
  for (const pair of query.replaceAll("+", " ").split("&")) {
    if (pair === "" || pair.includes(";") || hasBadEscape(pair)) continue;
    const [key = "", value = ""] = cut(pair, "=").map(unescaped);
    if (!values.get(key)?.push(value)) values.set(key, [value]);
  }
  return Object.fromEntries(values);
}

export const urls: Library = {
  name: "url",
  callCost: 10,
  functions: {
    "url(string) -> kubernetes.URL": (text: string) => new Url(text),
    "isURL(string) -> bool": (text: string) => typeof parseUrl(text, true) !== "string",
    "<kubernetes.URL>.getScheme() -> string": ({ parts }: Url) => parts.scheme,
    "<kubernetes.URL>.getHost() -> string": ({ parts }: Url) => parts.host,
    "<kubernetes.URL>.getHostname() -> string": ({ parts }: Url) =>
      parts.host.replace(/:\d*$/, "").replace(/^\[(.*)\]$/s, "$1"),
    "<kubernetes.URL>.getPort() -> string": ({ parts }: Url) => /:(\d*)$/.exec(parts.host)?.[1] ?? "",
    "<kubernetes.URL>.getEscapedPath() -> string": ({ parts }: Url) => escapedPath(parts.path),
    "<kubernetes.URL>.getQuery() -> map<string, list<string>>"({ parts }: Url) {
      this.charge(parts.query.length);
      return queryOf(parts.query);
    },
  },
};
