import { DOMAINS, HTTP_ROUTES, INGRESSES, ROUTING_KINDS } from "../../server/features/hostnames/model/resources.ts";
import { routingObject } from "../../server/features/hostnames/rules/shared/samples.ts";
import { pathOf, type Reply } from "../../server/kube/client.ts";
import type { KubeObject, RawObject, Resource } from "../../server/kube/object.ts";
import { dryRunOn, verdictOf, type Write } from "../../test/load/writers.ts";
import { client } from "./cluster.ts";
import { domain, FOREIGN, ingress, OWNED, route, TENANT } from "./tenant.ts";

export { verdictOf, type Write };

export const dryRun = (resource: Resource<KubeObject>, body: RawObject) => dryRunOn(client, resource, body);

function store(resource: Resource<KubeObject>, body: RawObject): Promise<Reply> {
  const headers = { "content-type": "application/apply-patch+yaml" };
  return client.send({
    method: "PATCH",
    path: pathOf(resource, body.metadata),
    query: { fieldManager: TENANT },
    headers,
    body,
  });
}

const ROUTING: Write[] = [
  {
    name: "an HTTPRoute for an owned name",
    send: (label) => dryRun(HTTP_ROUTES, route(label, `${label}.${OWNED}`)),
    expected: ["admitted"],
  },
  {
    name: "an HTTPRoute for another's name",
    send: (label) => dryRun(HTTP_ROUTES, route(label, `${label}.${FOREIGN}`)),
    expected: ["refused"],
  },
  {
    name: "an Ingress for an owned name",
    send: (label) => dryRun(INGRESSES, ingress(label, `${label}.${OWNED}`)),
    expected: ["admitted"],
  },
  {
    name: "an Ingress for another's name",
    send: (label) => dryRun(INGRESSES, ingress(label, `${label}.${FOREIGN}`)),
    expected: ["refused"],
  },
  {
    name: "a stored Ingress moved to a new name",
    send: (label, writer) => store(INGRESSES, ingress(writer, `${label}.${OWNED}`)),
    expected: ["admitted"],
  },
];

export const EVERY_WRITE: Write[] = [
  ...ROUTING,
  {
    name: "a Domain, which passes both phases",
    send: (label) => dryRun(DOMAINS, domain(label, `${label}.${OWNED}`)),
    expected: ["admitted"],
  },
];

/** While Gatehouse comes or goes there are no Domains and either verdict is right, but a failed call never is. */
export const EITHER_VERDICT: Write[] = ROUTING.map((write) => ({ ...write, expected: ["admitted", "refused"] }));

/** For a cluster with no Domains. Each gets the expected verdict only if its path is called. */
export const ONE_FOR_EACH_PATH: Write[] = [
  ...ROUTING_KINDS.map((resource): Write => ({
    name: `a ${resource.kind} for an unclaimed name`,
    send: (name) => dryRun(resource, { ...routingObject(resource, FOREIGN), metadata: { name, namespace: TENANT } }),
    expected: ["refused"],
  })),
  {
    name: "a Domain for a public suffix",
    send: (label) => dryRun(DOMAINS, domain(label, "co.uk")),
    expected: ["refused"],
  },
  {
    name: "a Domain that is valid only once its spec is filled in",
    send: (label) => dryRun(DOMAINS, { ...domain(`${label}.${OWNED}`, ""), spec: undefined }),
    expected: ["admitted"],
  },
];
