// Finds a registry's login in Docker's config.json, which is also what a pull secret holds.
import { matchesGlob } from "../../../support/glob.ts";
import { fieldsOf, jsonIn, textOf, type Fields } from "../../../support/json.ts";
import { isUnder } from "../../library/shared/image.ts";
import { canonicalHost, type Reference } from "../reference.ts";

export interface Login {
  /** `USER:PASSWORD`, in base64. */
  basic: string;
  /** What `docker login` keeps in place of a password for some registries. */
  refreshToken?: string;
}

export function dockerConfigIn(secret: { data?: Record<string, string> } | undefined): Fields {
  const read = (key: string) => jsonIn(Buffer.from(secret?.data?.[key] ?? "", "base64"));
  return secret?.data?.[".dockercfg"] ? { auths: read(".dockercfg") } : read(".dockerconfigjson");
}

/** Those for this repository, as the kubelet matches them: the longest key first, and a star for one label of a host. */
export function loginsFor({ host, path }: Reference, configs: readonly Fields[]): Login[] {
  return configs
    .flatMap((config) => Object.entries(fieldsOf(config["auths"])))
    .filter(([key]) => {
      const [written = "", ...segments] = key.replace(/^https?:\/\//, "").split("/");
      const prefix = segments.join("/").replace(/^v[12](\/|$)|\/$/g, "");
      return isSameHost(canonicalHost(written), host) && (prefix === "" || isUnder(path, prefix));
    })
    .toSorted(([a], [b]) => b.length - a.length)
    .flatMap(([, entry]) => loginOf(fieldsOf(entry)));
}

function isSameHost(pattern: string, host: string): boolean {
  const [wanted, found] = [pattern.split(/[.:]/), host.split(/[.:]/)];
  const hasSamePort = /:\d+$/.exec(pattern)?.[0] === /:\d+$/.exec(host)?.[0];
  return hasSamePort && wanted.length === found.length && wanted.every((one, at) => matchesGlob(one, found[at] ?? ""));
}

function loginOf({ auth, username, password, identitytoken }: Fields): Login[] {
  const pair = textOf(auth)
    ? Buffer.from(auth as string, "base64")
    : `${textOf(username) ?? ""}:${textOf(password) ?? ""}`;
  const refreshToken = textOf(identitytoken) || undefined;
  return pair === ":" && !refreshToken ? [] : [{ basic: Buffer.from(pair).toString("base64"), refreshToken }];
}
