import { DEFAULT_INSTALLATION } from "../config/installation.ts";
import type { Feature } from "../feature.ts";
import { waitForAdmission, type Report } from "../gate/gate.ts";
import type { KubeClient } from "../kube/client.ts";
import type { RawObject } from "../kube/object.ts";
import { messageOf } from "../support/errors.ts";
import { aborted, SECOND } from "../support/time.ts";
import { checkConfig, configFileOf, publishConfig, type ConfigSource } from "./config.ts";
import { startControlPlane, type ControlPlane, type ControlPlaneOptions } from "./control-plane/control-plane.ts";
import type { GatewayCrds } from "./install/gateway-crds.ts";
import { installBase } from "./install/install.ts";
import { checkedRuleSet, grantModules } from "./install/modules.ts";
import { Lifetime } from "./lifetime.ts";
import { LOOPBACK } from "./ports.ts";
import { coalesced } from "./service/coalesced.ts";
import { startForwarder } from "./service/forwarder.ts";
import { publishService } from "./service/service.ts";
import { Deployment } from "./supervisor/deployment.ts";
import { controllerProcess, replicaProcess, type ReplicaProcess } from "./supervisor/processes.ts";
import type { Supervisor } from "./supervisor/supervisor.ts";
import { START_TIMEOUT } from "./wait.ts";

/** Outlasts a change of leader by expiry (15 s), and does not leave whoever saved the file long without a diagnosis. */
const ROLLOUT_GATE_TIMEOUT = 30 * SECOND;

export interface SystemOptions extends ControlPlaneOptions {
  features: readonly Feature[];
  /** Two unless given. */
  replicas?: number;
  /** Two unless given. */
  controllers?: number;
  config?: ConfigSource;
  gatewayCrds?: GatewayCrds;
  /** More CRDs to install. */
  crds?: RawObject[];
  /** Hears of each step of the start, and later of each child that dies. */
  progress?: (message: string) => void;
}

export interface System extends ControlPlane {
  replicas: Deployment<ReplicaProcess>;
  controllers: Deployment<Supervisor>;
  /** What the gate found at the start. */
  report: Report;
  /** Replaces every process with one that reads the Config afresh, and runs the gate. A bad Config replaces none. */
  rollOut: (cancel?: AbortSignal) => Promise<Report>;
}

/** Starts a control plane, the replicas and the controllers, and resolves once the gate has passed. */
export function startSystem(options: SystemOptions): Promise<System> {
  const { features, replicas: replicaCount = 2, controllers: controllerCount = 2, progress = () => {} } = options;
  return Lifetime.start(options.signal, async ({ signal, onStop, stop }) => {
    await checkConfig(options.config, features);
    progress("Starting etcd and kube-apiserver");
    const plane = await startControlPlane({ ...options, signal });
    const { client, dir } = plane;
    onStop(plane.stop);

    progress("Installing namespaces, CRDs, RBAC and empty webhook configurations");
    const configFile = await configFileOf(options.config, dir, features);
    let installed: readonly Feature[] | undefined;
    async function installForConfig() {
      const ruleSet = await checkedRuleSet(configFile, features);
      // A feature that was switched off stays installed, since the replicas from before still need it.
      const wanted = [...new Set([...(installed ?? []), ...ruleSet.features])];
      const without = features.filter((feature) => !wanted.includes(feature));
      const components = wanted.flatMap((feature) => feature.components ?? []);
      if (wanted.length !== installed?.length) await installBase(client, { ...options, without, components });
      installed = wanted;
      await grantModules(client, ruleSet);
      await publishConfig(client, configFile);
    }
    await installForConfig();

    progress(`Starting replicas (${replicaCount}) and controllers (${controllerCount})`);
    const shared = { dir, signal, configFile };
    const asWebhook = { ...shared, account: await plane.serviceAccount(DEFAULT_INSTALLATION.webhook) };
    const asController = { ...shared, account: await plane.serviceAccount(DEFAULT_INSTALLATION.controller) };
    const replicas = new Deployment((serial) => replicaProcess(`webhook-${serial}`, asWebhook));
    const controllers = new Deployment((serial) => controllerProcess(`controller-${serial}`, asController));
    for (const deployment of [replicas, controllers]) {
      onStop(() => deployment.stop());
      deployment.on("crash", ({ program }, how) =>
        progress(`${program.name} ended with ${how} and is being restarted; see ${program.log}`),
      );
    }
    await expose(client, replicas, signal, progress);
    const started = Promise.all([controllers.add(controllerCount), replicas.add(replicaCount)]);
    await Promise.race([started, plane.failed, aborted(signal)]);

    progress("Waiting for the gate");
    const report = await Promise.race([waitForAdmission({ client, signal, timeout: START_TIMEOUT }), plane.failed]);

    async function rollOut(cancel = signal) {
      await checkConfig(configFile, features);
      await installForConfig();
      await replicas.roll(cancel);
      await controllers.roll(cancel);
      return waitForAdmission({ client, signal: cancel, timeout: ROLLOUT_GATE_TIMEOUT });
    }
    return { ...plane, replicas, controllers, report, rollOut, stop };
  });
}

/** Keeps the forwarder and the Service in step with the replicas' readiness. */
async function expose(
  client: KubeClient,
  replicas: Deployment<ReplicaProcess>,
  signal: AbortSignal,
  progress: (message: string) => void,
) {
  const readyPorts = () => replicas.members.filter(({ ready }) => ready).map(({ port }) => port);
  const forwarderPort = await startForwarder(readyPorts, signal);
  const publish = coalesced(() => publishService(client, forwarderPort, replicas.members.map(endpointOf)));
  replicas.on("change", () => {
    publish().catch((error: unknown) => {
      if (!signal.aborted) progress(`Could not list the replicas on the Service: ${messageOf(error)}`);
    });
  });
  await publish();
}

function endpointOf({ program, port, ready, terminating }: ReplicaProcess) {
  return { name: program.name, host: LOOPBACK, port, ready, terminating };
}
