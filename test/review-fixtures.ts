import { randomUUID } from "node:crypto";
import { issueAuthority, issueLeaf } from "../server/controller/certificates/issue.ts";
import { DOMAIN_CLAIMS, DOMAINS } from "../server/features/hostnames/model/resources.ts";
import { ENVELOPE } from "../server/kube/admission-review.ts";
import type { KubeClient } from "../server/kube/client.ts";
import { kinds } from "../server/kube/kinds.ts";
import { DAY } from "../server/support/time.ts";
import { LEAF_SECRET, SERVER_NAME, SYSTEM_NAMESPACE } from "./names.ts";

export const ROUTES_PATH = "/validate/httproutes.gateway.networking.k8s.io";

export interface Pem {
  ca: string;
  cert: string;
  key: string;
}

export async function newCertificate(): Promise<Pem> {
  const authority = await issueAuthority(Date.now(), DAY);
  const leaf = await issueLeaf(authority, SERVER_NAME, Date.now(), DAY);
  return { ca: authority.certificate.toString(), cert: leaf.certificate.toString(), key: leaf.key };
}

/** Writes the leaf Secret, as the controller would. */
export async function publishCertificate(client: KubeClient, { ca, cert, key }: Pem): Promise<void> {
  const data = { "ca.crt": btoa(ca), "tls.crt": btoa(cert), "tls.key": btoa(key) };
  await client.apply(kinds.Secret, { metadata: { namespace: SYSTEM_NAMESPACE, name: LEAF_SECRET }, data }, "fixtures");
}

export async function createDomain(client: KubeClient, namespace: string, domainName: string): Promise<void> {
  await client.create(DOMAINS, { metadata: { namespace, name: domainName }, spec: { domainName } });
}

/** Writes the claim that the controller would write for a Domain. */
export async function grant(client: KubeClient, namespace: string, name: string): Promise<void> {
  await client.create(DOMAIN_CLAIMS, { metadata: { name }, spec: { namespace, state: "Granted" } });
}

export function route(namespace: string, hostname: string) {
  const backend = (name: string, weight: number) => ({ group: "", kind: "Service", name, port: 8080, weight });
  return {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "HTTPRoute",
    metadata: {
      name: "storefront",
      namespace,
      labels: { "app.kubernetes.io/name": "storefront", "app.kubernetes.io/managed-by": "kustomize" },
    },
    spec: {
      parentRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "shared", namespace: "gateways" }],
      hostnames: [hostname],
      rules: [
        {
          matches: [{ path: { type: "PathPrefix", value: "/" } }],
          backendRefs: [backend("storefront", 90), backend("storefront-canary", 10)],
        },
      ],
    },
  };
}

/** What the API server sends when a route is created: 1.7 kB of JSON. */
export function routeReview(namespace: string, hostname: string) {
  const object = route(namespace, hostname);
  const kind = { group: "gateway.networking.k8s.io", version: "v1", kind: "HTTPRoute" };
  const resource = { group: "gateway.networking.k8s.io", version: "v1", resource: "httproutes" };
  const time = "2026-01-01T00:00:00Z";
  const fieldsV1 = { "f:spec": { ".": {}, "f:hostnames": {}, "f:parentRefs": {}, "f:rules": {} } };
  const managedFields = [{ apiVersion: object.apiVersion, fieldsType: "FieldsV1", fieldsV1, manager: "kubectl", time }];
  const stored = { uid: randomUUID(), creationTimestamp: time, generation: 1, managedFields };
  return {
    ...ENVELOPE,
    request: {
      uid: randomUUID(),
      kind,
      resource,
      requestKind: kind,
      requestResource: resource,
      name: object.metadata.name,
      namespace,
      operation: "CREATE",
      userInfo: { username: "deployer", groups: ["system:authenticated"] },
      object: { ...object, metadata: { ...object.metadata, ...stored } },
      oldObject: null,
      dryRun: false,
      options: { apiVersion: "meta.k8s.io/v1", kind: "CreateOptions", fieldManager: "kubectl" },
    },
  };
}

export function configMapReview(namespace: string) {
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings", namespace } };
  return { ...ENVELOPE, request: { uid: randomUUID(), namespace, operation: "CREATE", object } };
}

/** How many such calls the API server has answered, by its own metrics. */
export async function callsTo(client: KubeClient, plural: string, verb: string): Promise<number> {
  return sumOf(client, "apiserver_request_total", `resource="${plural}"`, `verb="${verb}"`);
}

/** The sum of an API server's metric, over the series that have all these labels. */
export async function sumOf(client: KubeClient, metric: string, ...labels: string[]): Promise<number> {
  const text = await client.call<string>({ path: "/metrics", headers: { accept: "text/plain" } });
  const series = text.split("\n").filter((line) => line.startsWith(`${metric}{`));
  const chosen = series.filter((line) => labels.every((label) => line.includes(label)));
  return chosen.reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(" "))), 0);
}
