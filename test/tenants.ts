import { waitUntil } from "../server/dev/wait.ts";
import { HTTP_ROUTES } from "../server/features/hostnames/model/resources.ts";
import type { KubeClient, Reply } from "../server/kube/client.ts";
import { kinds } from "../server/kube/kinds.ts";
import { resource } from "../server/kube/object.ts";
import { dryRunOn, verdictOf, type Verdict, type Write } from "./load/writers.ts";
import { createDomain, route } from "./review-fixtures.ts";

/** For a system with a controller and `unclaimed: Deny`: team-a gets shop.example.com, and team-b gets nothing. */
export async function createTenants(client: KubeClient): Promise<void> {
  for (const name of ["team-a", "team-b"]) await client.create(kinds.Namespace, { metadata: { name } });
  await createDomain(client, "team-a", "shop.example.com");
  const claim = () => dryRunOn(client, HTTP_ROUTES, route("team-a", "shop.example.com"));
  await waitUntil("team-a has its hostname", async () => verdictOf(await claim()) === "admitted");
}

/** A route from the owner of its hostname, and one from another namespace. */
export function routeWrites(client: KubeClient): Write[] {
  const from = (namespace: string, verdict: Verdict): Write => ({
    name: `a route from ${namespace}`,
    send: (label) => dryRunOn(client, HTTP_ROUTES, route(namespace, `${label}.shop.example.com`)),
    expected: [verdict],
  });
  return [from("team-a", "admitted"), from("team-b", "refused")];
}

export function dryRunConfigMap(client: KubeClient, data: Record<string, string>, namespace = "team-a") {
  const body = { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name: "settings" }, data };
  return dryRunOn(client, resource("v1", "ConfigMap"), body);
}

/** For the rule needs-service: a ConfigMap that names a Service which exists, and one that names none. */
export function lookupWrites(client: KubeClient): Write[] {
  const naming = (service: string, verdict: Verdict): Write => ({
    name: `a ConfigMap for the Service ${service}`,
    send: () => dryRunConfigMap(client, { service }),
    expected: [verdict],
  });
  return [naming("kubernetes", "admitted"), naming("absent", "refused")];
}

/** Applies a new Domain and then its route, as one `kubectl apply` would. Resolves to the route's reply. */
export async function applyDomainAndRoute(client: KubeClient, domainName: string): Promise<Reply> {
  await createDomain(client, "team-a", domainName);
  return dryRunOn(client, HTTP_ROUTES, route("team-a", domainName));
}
