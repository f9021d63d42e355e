// Answers a registry's challenge: with a password, or with a token that is had for it.
import { getDomain } from "tldts";
import { KIB } from "../../../support/bytes.ts";
import { jsonIn, textOf } from "../../../support/json.ts";
import { Rejected, Unreachable } from "../errors.ts";
import type { Login } from "./credentials.ts";
import type { Request, Route, Transport } from "./transport.ts";

export interface Challenge {
  /** The header WWW-Authenticate. */
  header: string;
  registry: URL;
  path: string;
}

export const isPassing = (status: number) => status >= 500 || status === 429 || status === 408;

/** The header Authorization, or undefined if this login gets none. */
export async function authorize(challenge: Challenge, login: Login | undefined, transport: Transport, route: Route) {
  const { header, registry, path } = challenge;
  if (/^basic\b/i.test(header)) return login && `Basic ${login.basic}`;
  const param = (name: string) => new RegExp(`[ ,]${name}="([^"]*)"`, "i").exec(header)?.[1];
  const realm = param("realm") ?? "";
  if (!/^bearer /i.test(header) || !URL.canParse(realm)) return undefined;

  const url = new URL(realm);
  if (login && !belongsTo(url, registry) && !route.isNamed(url)) {
    throw new Rejected(
      `${registry.host} asks that its credentials go to ${url.host}, which signatures.registries lacks`,
    );
  }
  const query = { service: param("service") ?? registry.host, scope: `repository:${path}:pull` };
  const { status, body } = await transport.send({ ...tokenRequest(url, query, login), mostBytes: 64 * KIB }, route);
  if (isPassing(status)) throw new Unreachable(`${url.host} answered ${status}`);
  const answer = jsonIn(body);
  const token = textOf(answer["token"]) || textOf(answer["access_token"]);
  return token && /^[!-~]+$/.test(token) ? `Bearer ${token}` : undefined;
}

/** Docker Hub and GitLab give tokens from a sister host. Two customers of one platform are no sisters. */
function belongsTo(realm: URL, registry: URL): boolean {
  const [one, other] = [realm, registry].map(
    ({ hostname }) => getDomain(hostname, { allowPrivateDomains: true }) ?? hostname,
  );
  return one === other;
}

function tokenRequest(url: URL, query: Record<string, string>, login?: Login): Omit<Request, "mostBytes"> {
  if (login?.refreshToken) {
    const form = { ...query, grant_type: "refresh_token", refresh_token: login.refreshToken, client_id: "gatehouse" };
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    return { url, method: "POST", headers, body: new URLSearchParams(form).toString() };
  }
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return { url, authorization: login && `Basic ${login.basic}` };
}
