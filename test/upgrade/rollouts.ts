import { join } from "node:path";
import { newLog } from "../../server/dev/child.ts";
import type { ControlPlane } from "../../server/dev/control-plane/control-plane.ts";
import { LOOPBACK, reservePort } from "../../server/dev/ports.ts";
import { coalesced } from "../../server/dev/service/coalesced.ts";
import { startForwarder } from "../../server/dev/service/forwarder.ts";
import { publishService } from "../../server/dev/service/service.ts";
import { Supervisor } from "../../server/dev/supervisor/supervisor.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { MINUTE } from "../../server/support/time.ts";
import { CONTROLLER, SYSTEM_NAMESPACE, WEBHOOK } from "../names.ts";
import { createWebhookPod } from "./pods.ts";

/** What a Deployment's template says. The root of a built package stands in for an image. */
export interface Template {
  root: string;
  config: string;
}

/** Runs replicas and a controller of any release, and replaces them in the order that their Deployments would. */
export async function startRollouts(plane: ControlPlane, signal: AbortSignal) {
  const { client, dir } = plane;
  const started: Supervisor[] = [];
  const replicas = new Map<Supervisor, number>();
  let controller: Supervisor | undefined;

  const endpoints = () =>
    [...replicas].map(([{ program, ready, terminating }, port]) => {
      return { name: program.name, host: LOOPBACK, port, ready, terminating };
    });
  const forwarder = await startForwarder(() => endpoints().flatMap(({ ready, port }) => (ready ? [port] : [])), signal);
  const publish = coalesced(() => publishService(client, forwarder, endpoints()));
  await publish();
  const spec = { selector: { "app.kubernetes.io/component": "webhook" } };
  await client.patch(kinds.Service, { namespace: SYSTEM_NAMESPACE, name: WEBHOOK }, "merge", { spec });

  async function prepare(account: string, { root, config }: Template, args: string[]): Promise<Supervisor> {
    const [metricsPort, { env }] = await Promise.all([reservePort(signal), plane.serviceAccount(account)]);
    const name = `${account}-${started.length}`;
    const flags = [`--config=${config}`, `--name=${name}`, `--host=${LOOPBACK}`, `--metrics-port=${metricsPort}`];
    const program = {
      name,
      command: process.execPath,
      args: [join(root, "dist/cli/main.js"), ...args, ...flags],
      env: { ...process.env, ...env, KUBECONFIG: undefined },
      log: newLog(dir, name),
    };
    const supervisor = new Supervisor(program, metricsPort);
    started.push(supervisor);
    return supervisor;
  }

  /** The process starts in the instant that its pod exists, which leaves the leader less time than any kubelet does. */
  async function addReplica(template: Template): Promise<void> {
    const port = await reservePort(signal);
    const replica = await prepare(WEBHOOK, template, ["serve", `--port=${port}`, "--drain-quiet=500ms"]);
    await createWebhookPod(client, replica.program.name, template.root);
    replicas.set(replica, port);
    // The last changes come as the API server stops.
    replica.on("change", () => void publish().catch((error: unknown) => signal.aborted || Promise.reject(error)));
    await replica.start();
  }

  async function removeReplica(replica: Supervisor): Promise<void> {
    await replica.stop(MINUTE);
    replicas.delete(replica);
    await client.delete(kinds.Pod, { namespace: SYSTEM_NAMESPACE, name: replica.program.name });
    await publish();
  }

  return {
    replicas,
    controller: () => controller,
    addReplica,
    /** One more at a time, and never one fewer. */
    async rollReplicas(template: Template): Promise<void> {
      const draining = [];
      for (const old of Array.from(replicas.keys())) {
        await addReplica(template);
        draining.push(removeReplica(old));
      }
      await Promise.all(draining);
    },
    async rollController(template: Template): Promise<void> {
      const old = controller;
      controller = await prepare(CONTROLLER, template, ["controller"]);
      await controller.start();
      await old?.stop(MINUTE);
    },
    stop: () => Promise.all(started.map((one) => one.stop())),
  };
}
