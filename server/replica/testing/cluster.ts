import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { WEBHOOK } from "../../../test/names.ts";
import { createDomain, grant, newCertificate, publishCertificate, type Pem } from "../../../test/review-fixtures.ts";
import { publishToken } from "../../../test/tokens.ts";
import { startControlPlane, type ControlPlane } from "../../dev/control-plane/control-plane.ts";
import { installBase } from "../../dev/install/install.ts";
import type { KubeClient } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { startReplica, type ReplicaOptions } from "./replica.ts";

/** Gives a test file an API server on which team-a owns shop.example.com and team-b owns blog.example.com. */
export function useCluster() {
  const cluster = {} as { plane: ControlPlane; pem: Pem; asWebhook: KubeClient };
  beforeAll(async () => {
    cluster.plane = await startControlPlane();
    const { client } = cluster.plane;
    await installBase(client);
    cluster.pem = await newCertificate();
    cluster.asWebhook = (await cluster.plane.serviceAccount(WEBHOOK)).client;
    const own = async (name: string, domain: string) => {
      await client.create(kinds.Namespace, { metadata: { name } });
      await Promise.all([createDomain(client, name, domain), grant(client, name, domain)]);
    };
    await Promise.all([own("team-a", "shop.example.com"), own("team-b", "blog.example.com")]);
    await Promise.all([publishCertificate(client, cluster.pem), publishToken(client)]);
  });
  afterAll(() => cluster.plane.stop());

  /** A replica that is stopped when the test ends. */
  async function start(options: Partial<ReplicaOptions> = {}) {
    const replica = await startReplica({ client: cluster.asWebhook, ca: cluster.pem.ca, ...options });
    onTestFinished(replica.stop);
    return replica;
  }

  async function ready(options?: Partial<ReplicaOptions>) {
    const replica = await start(options);
    await expect.poll(() => replica.unreadyReasons()).toEqual([]);
    return replica;
  }
  return Object.assign(cluster, { start, ready });
}
