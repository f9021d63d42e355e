import { KubeClient } from "../kube/client.ts";
import type { Credentials } from "../kube/identity.ts";
import { kinds } from "../kube/kinds.ts";
import { addressOf } from "../probe/connection.ts";
import { messageOf } from "../support/errors.ts";
import { SECOND, withDeadline } from "../support/time.ts";
import { step, type ApiServer, type RoundSettings } from "./context.ts";

/** Enough for a handshake across the world. From outside a managed cluster, every address takes all of it. */
const CONNECT_TIMEOUT = 1.5 * SECOND;

export interface ApiServers {
  reached: ApiServer[];
  notes: string[];
  close: () => Promise<unknown>;
}

/** Each API server learns of a configuration by itself, so a dry run proves only the one that answered it. */
export async function findApiServers(context: RoundSettings): Promise<ApiServers> {
  const { client, signal } = context;
  const notes: string[] = [];
  const addresses = await step(context, (until) => addressesOf(client, until)).catch((error: unknown) => {
    notes.push(`could not tell whether there are several API servers: ${messageOf(error)}`);
    return [];
  });

  const others = (addresses.length > 1 ? addresses : []).map((address) => ({
    name: `API server ${address}`,
    client: new KubeClient(atAddress(client.credentials, address)),
  }));
  const reachable = await Promise.all(
    others.map(async (server) => {
      try {
        await withDeadline(CONNECT_TIMEOUT, signal, (until) => server.client.call({ path: "/version", signal: until }));
        return [server];
      } catch (error) {
        notes.push(`${server.name} was not probed: ${messageOf(error)}`);
        return [];
      }
    }),
  );
  return {
    reached: [{ name: "API server", client }, ...reachable.flat()],
    notes: notes.toSorted(),
    close: () => Promise.all(others.map((server) => server.client.close())),
  };
}

async function addressesOf(client: KubeClient, signal: AbortSignal): Promise<string[]> {
  const slice = await client.get(kinds.EndpointSlice, { namespace: "default", name: "kubernetes" }, { signal });
  const port = slice?.ports?.[0]?.port ?? 443;
  const hosts = (slice?.endpoints ?? []).flatMap(({ addresses }) => addresses.slice(0, 1));
  return hosts.map((host) => addressOf({ host, port }));
}

/** The same identity at another address. It is verified whatever the kubeconfig says, since it gets the token. */
export function atAddress(credentials: Credentials, address: string): Credentials {
  return {
    ...credentials,
    server: `https://${address}`,
    async identity(request) {
      const { headers, tls } = await credentials.identity(request);
      return { headers, tls: { ...tls, servername: "kubernetes.default.svc", rejectUnauthorized: true } };
    },
  };
}
