import { resolve } from "node:path";
import { loadConfig } from "../config/load.ts";
import { publishReadyFile } from "../dev/command/ready-file.ts";
import { followConfig, reloadOnSave } from "../dev/command/reload.ts";
import { lockWorkspace } from "../dev/command/workspace.ts";
import { crdsFrom } from "../dev/install/crds.ts";
import { gatewayCrdsFrom } from "../dev/install/gateway-crds.ts";
import { checkedRuleSet } from "../dev/install/modules.ts";
import { startSystem, type System } from "../dev/system.ts";
import { findTools } from "../dev/tools/tools.ts";
import { formatReport } from "../gate/text.ts";
import { messageOf } from "../support/errors.ts";
import { shutdownSignal } from "../support/shutdown.ts";
import { printableLines } from "../support/text.ts";
import { aborted } from "../support/time.ts";
import { FEATURES } from "./features.ts";
import { welcome } from "./welcome.ts";

export interface DevFlags {
  dir: string;
  replicas: number;
  config?: string;
  crds: string[];
  gatewayCrds?: string;
}

const say = (message: string) => console.log(printableLines(message));

export async function run(flags: DevFlags) {
  const { dir, replicas, config, gatewayCrds = process.env["GATEWAY_API_CRDS"] } = flags;
  // The modules run in this process too, to be checked. A promise that one forgot to await must not end the session.
  process.on("unhandledRejection", (error) => say(`Unhandled rejection: ${messageOf(error)}`));
  const followed = config === undefined ? undefined : await followConfig(config, FEATURES);
  await checkedRuleSet(config, FEATURES);
  await gatewayCrdsFrom(gatewayCrds);
  await findTools({ progress: say });
  const crds = await crdsFrom(flags.crds);

  const signal = shutdownSignal();
  const release = await lockWorkspace(resolve(dir));
  let system: System | undefined;
  try {
    system = await startSystem({ features: FEATURES, dir, replicas, config, crds, gatewayCrds, signal, progress: say });
    await publishReadyFile(system, signal);
    say(`\n${formatReport(system.report)}\n${welcome(system, await loadConfig(config, FEATURES))}`);
    if (followed) say(`Saving ${config} or one of its modules reloads them.`);
    await Promise.race([followed ? reloadOnSave(system, followed, say, signal) : aborted(signal), system.failed]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await system?.stop();
    await release();
  }
  // A module may have left a timer or a socket open.
  process.exit(0);
}
