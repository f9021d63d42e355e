// The annotations through which a controller routes or publishes a name that the spec does not show.
import { hostHeadersIn } from "./alb-conditions.ts";
import { ANY_NAME, parseGlob, parseHost, type WrittenHost } from "./names.ts";

export interface HostnameAnnotation {
  /** In any case, with `*` for any text. */
  keys: readonly string[];
  /** Is given a value that is not blank, and the hosts of an Ingress's rules. */
  read: (value: string, ruleHosts: Iterable<string>) => Iterable<WrittenHost>;
  /** The repository and file in which the controller defines it. */
  source: string;
}

function* itemsOf(value: string, parse: (item: string) => WrittenHost): Generator<WrittenHost> {
  for (const [item] of value.matchAll(/[^\s,]+/g)) yield parse(item);
}

/** A wildcard is given any number of labels, as nginx, Kong and DNS give it. */
const names = (value: string) => itemsOf(value, (item) => parseHost(item, "many"));

const globs = (value: string) => itemsOf(value, parseGlob);

/** external-dns deletes spaces, so "sh op.example.com" is one name to it. To nginx it is two. */
const namesWithoutSpaces = (value: string) => names(value.replaceAll(" ", ""));

const regularExpression = (value: string) => [{ ...ANY_NAME, hostname: value }];

/** ingress-nginx also serves each host's twin, with or without `www.`, when this is true. */
function* wwwTwins(value: string, ruleHosts: Iterable<string>): Generator<WrittenHost> {
  if (!/^\s*(1|t|true)\s*$/i.test(value)) return;
  for (const host of ruleHosts) {
    if (!host.startsWith("*")) yield parseHost(host.startsWith("www.") ? host.slice(4) : `www.${host}`, "one");
  }
}

/** Traefik pastes this into the router's rule, where anything but a path matcher's name could add a host. */
const pathMatcher = (value: string) => (/^\s*Path(Prefix|Regexp)?\s*$/i.test(value) ? [] : regularExpression(value));

const under = (prefixes: string[], ...suffixes: string[]) =>
  prefixes.flatMap((prefix) => suffixes.map((suffix) => `${prefix}/${suffix}`));

const EXTERNAL_DNS = ["external-dns.alpha.kubernetes.io", "external-dns.kubernetes.io"];
const HAPROXY_INGRESS = ["haproxy-ingress.github.io", "ingress.kubernetes.io"];

/** F5 NGINX, Contour and HAProxy Technologies' controller have no such annotation on these kinds. */
export const HOSTNAME_ANNOTATIONS: readonly HostnameAnnotation[] = [
  {
    keys: ["nginx.ingress.kubernetes.io/server-alias"],
    read: names,
    source: "kubernetes/ingress-nginx: docs/user-guide/nginx-configuration/annotations.md",
  },
  {
    keys: ["nginx.ingress.kubernetes.io/from-to-www-redirect"],
    read: wwwTwins,
    source: "kubernetes/ingress-nginx: docs/user-guide/nginx-configuration/annotations.md",
  },
  {
    keys: ["alb.ingress.kubernetes.io/conditions.*"],
    read: hostHeadersIn,
    source: "kubernetes-sigs/aws-load-balancer-controller: pkg/ingress/config_types.go",
  },
  {
    keys: ["konghq.com/host-aliases", "konghq.com/snis"],
    read: names,
    source: "Kong/kubernetes-ingress-controller: internal/annotations/annotations.go",
  },
  {
    keys: under(HAPROXY_INGRESS, "server-alias", "redirect-from"),
    read: names,
    source: "jcmoraisjr/haproxy-ingress: docs/content/en/docs/configuration/keys.md",
  },
  {
    keys: under(HAPROXY_INGRESS, "server-alias-regex", "redirect-from-regex"),
    read: regularExpression,
    source: "jcmoraisjr/haproxy-ingress: docs/content/en/docs/configuration/keys.md",
  },
  {
    keys: under(["traefik.ingress.kubernetes.io"], "router.tls.domains.*.main", "router.tls.domains.*.sans"),
    read: names,
    source: "traefik/traefik: pkg/provider/kubernetes/ingress/annotations.go",
  },
  {
    keys: ["traefik.ingress.kubernetes.io/router.pathmatcher"],
    read: pathMatcher,
    source: "traefik/traefik: pkg/provider/kubernetes/ingress/kubernetes.go",
  },
  {
    keys: ["appgw.ingress.kubernetes.io/hostname-extension"],
    read: globs,
    source: "Azure/application-gateway-kubernetes-ingress: pkg/annotations/ingress_annotations.go",
  },
  {
    keys: under(EXTERNAL_DNS, "hostname", "internal-hostname", "cloudflare-custom-hostname"),
    read: namesWithoutSpaces,
    source: "kubernetes-sigs/external-dns: source/annotations/annotations.go",
  },
];

/** A regular expression for these keys, which JavaScript and CEL read alike. It is to be matched in any case. */
export function patternFor(keys: readonly string[]): string {
  return `^(${keys.map((key) => key.replaceAll(".", "[.]").replaceAll("*", ".*")).join("|")})$`;
}

export const HOSTNAME_KEYS = HOSTNAME_ANNOTATIONS.flatMap(({ keys }) => keys);

const READERS = HOSTNAME_ANNOTATIONS.map(({ keys, read }) => ({ pattern: new RegExp(patternFor(keys), "i"), read }));

/** Most keys are none of them, and one test says so. */
const ANY_KEY = new RegExp(patternFor(HOSTNAME_KEYS), "i");

/** How to read an annotation, if it can hold hostnames. `extra` are the keys that the Config adds. */
export function readerFor(key: string, extra: readonly string[]): HostnameAnnotation["read"] | undefined {
  const known = ANY_KEY.test(key) ? READERS.find(({ pattern }) => pattern.test(key)) : undefined;
  if (known || !extra.includes(key)) return known?.read;
  return key.startsWith("external-dns.") ? namesWithoutSpaces : names;
}
