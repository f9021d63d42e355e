import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_INSTALLATION } from "../../config/installation.ts";
import { WatchCache } from "../../kube/cache.ts";
import { kinds } from "../../kube/kinds.ts";
import { silentLogger } from "../../support/log.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import type { System } from "../system.ts";

/** Writes `ready.json` and the CA file that it names, and keeps both current until the signal aborts. */
export async function publishReadyFile(system: System, signal: AbortSignal): Promise<void> {
  const caFile = join(system.dir, "state", "webhook-ca.crt");

  // By rename, so that a reader never sees half a file.
  function write(file: string, content: string | Buffer) {
    if (signal.aborted) return;
    const draft = join(system.dir, "state", "draft");
    writeFileSync(draft, content);
    renameSync(draft, file);
  }

  const bundles = new WatchCache(system.client, kinds.Secret, {
    namespace: DEFAULT_INSTALLATION.namespace,
    fieldSelector: `metadata.name=${DEFAULT_INSTALLATION.leafSecret}`,
    keep: (secret) => secret.data?.["ca.crt"],
    log: silentLogger(),
  });
  bundles.onChange((_, bundle) => write(caFile, Buffer.from(bundle ?? "", "base64")));
  void bundles.run(signal);
  await bundles.whenLoaded(signal);

  const describe = ({ program, pid, metricsPort }: Supervisor) => ({ name: program.name, pid, metricsPort });
  function update() {
    const content = {
      kubeconfig: system.kubeconfig,
      caFile,
      serverName: DEFAULT_INSTALLATION.serverName,
      replicas: system.replicas.serving.map((replica) => ({ ...describe(replica), port: replica.port })),
      controllers: system.controllers.serving.map(describe),
    };
    write(join(system.dir, "ready.json"), `${JSON.stringify(content, undefined, 2)}\n`);
  }
  for (const deployment of [system.replicas, system.controllers]) deployment.on("change", update);
  update();
}
