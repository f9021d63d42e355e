// A second API server on a control plane's etcd, which can be made to hear late of the webhook configurations.
import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { exitError, launch, newLog } from "../server/dev/child.ts";
import type { ControlPlane } from "../server/dev/control-plane/control-plane.ts";
import type { Lifetime } from "../server/dev/lifetime.ts";
import { LOOPBACK } from "../server/dev/ports.ts";
import { waitUntil } from "../server/dev/wait.ts";
import { atAddress } from "../server/gate/api-servers.ts";
import { KubeClient } from "../server/kube/client.ts";
import { kinds } from "../server/kube/kinds.ts";
import { CONFIGURATIONS } from "../server/probe/configurations.ts";
import { pause } from "../server/support/time.ts";

/** An EndpointSlice has one port for all its addresses, so the second server takes the first one's, on this address. */
const HOST = "127.0.0.2";

export interface LaggingApiServer {
  /** Its column in the gate's report. */
  name: string;
  client: KubeClient;
  /** Milliseconds by which etcd's news of the webhook configurations reaches it late. */
  lag: number;
}

export async function startLaggingApiServer(plane: ControlPlane, lifetime: Lifetime): Promise<LaggingApiServer> {
  const port = Number(new URL(plane.url).port);
  const client = new KubeClient(atAddress(plane.client.credentials, `${HOST}:${port}`));
  lifetime.onStop(() => client.close());
  const server = { name: `API server ${HOST}:${port}`, client, lag: 0 };

  const etcd = plane.apiServerFlags.find((flag) => flag.startsWith("--etcd-servers="))?.split("=")[1] ?? "";
  const relay = await startRelay(Number(new URL(etcd).port), () => server.lag, lifetime.signal);
  const overrides = Object.values(CONFIGURATIONS).map(({ group, plural }) => `${group}/${plural}#${relay}`);
  const args = [...plane.apiServerFlags, `--bind-address=${HOST}`, `--etcd-servers-overrides=${overrides.join(",")}`];
  const name = "lagging-kube-apiserver";
  const program = { name, command: plane.tools["kube-apiserver"], args, env: {}, log: newLog(plane.dir, name) };
  const child = launch(program);
  lifetime.onStop(() => child.stop());
  await Promise.race([
    child.exited.then((how) => Promise.reject(exitError(program, how))),
    waitUntil(`${name} is ready`, () => client.call({ path: "/readyz" }).then(Boolean), lifetime.signal),
  ]);

  // An EndpointSlice refuses loopback addresses, but not names that look like them.
  await plane.client.create(kinds.EndpointSlice, {
    metadata: { namespace: "default", name: "kubernetes" },
    addressType: "FQDN",
    ports: [{ port }],
    endpoints: [LOOPBACK, HOST].map((host) => ({ addresses: [host] })),
  });
  return server;
}

/** Gives the URL of a relay to the port, which delays what comes back and keeps it in order. */
async function startRelay(port: number, lag: () => number, signal: AbortSignal): Promise<string> {
  const relay = createServer((caller) => {
    const upstream = connect({ host: LOOPBACK, port, signal });
    let delivered: Promise<unknown> = Promise.resolve();
    upstream.on("data", (chunk) => {
      delivered = Promise.all([delivered, pause(lag(), signal)]).then(() => caller.write(chunk));
    });
    caller.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => caller.destroy());
    caller.pipe(upstream);
  });
  await once(relay.listen({ host: LOOPBACK, port: 0, signal }), "listening");
  return `http://${LOOPBACK}:${(relay.address() as AddressInfo).port}`;
}
