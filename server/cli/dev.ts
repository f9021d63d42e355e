import { resolve } from "node:path";
import { loadConfig } from "../config/load.ts";
import { gatewayCrdsFrom } from "../dev/gateway-crds.ts";
import { publishReadyFile } from "../dev/ready-file.ts";
import { startSystem, type System } from "../dev/system.ts";
import { findTools } from "../dev/tools.ts";
import { welcome } from "../dev/welcome.ts";
import { claimWorkspace } from "../dev/workspace.ts";
import { formatReport } from "../gate/text.ts";
import { shutdownSignal } from "../support/shutdown.ts";
import { aborted } from "../support/time.ts";

export interface DevFlags {
  dir: string;
  replicas: number;
  config?: string;
  gatewayCrds?: string;
}

const say = (message: string) => console.log(message);

export async function run({ dir, replicas, config, gatewayCrds = process.env["GATEWAY_API_CRDS"] }: DevFlags) {
  await loadConfig(config);
  await gatewayCrdsFrom(gatewayCrds);
  await findTools({ progress: say });

  const signal = shutdownSignal();
  const release = await claimWorkspace(resolve(dir));
  let system: System | undefined;
  try {
    system = await startSystem({ dir, replicas, config, gatewayCrds, signal, progress: say });
    await publishReadyFile(system, signal);
    say(`\n${formatReport(system.report)}\n${welcome(system)}`);
    await Promise.race([aborted(signal), system.failed]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await system?.stop();
    await release();
  }
}
