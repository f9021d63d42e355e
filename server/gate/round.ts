import { setMaxListeners } from "node:events";
import type { Installation } from "../config/installation.ts";
import { Connections } from "../probe/connection.ts";
import { diagnose } from "../probe/diagnosis.ts";
import { withDeadline } from "../support/time.ts";
import { findApiServers } from "./api-servers.ts";
import { step, type RoundContext, type RoundSettings } from "./context.ts";
import { checkOwn } from "./gatehouse/check.ts";
import { registrationsOf } from "./registrations.ts";
import { merge, type Findings } from "./report.ts";
import { selectConfigurations, type Scope } from "./scope.ts";
import { checkForeign } from "./third-party/check.ts";

export function ownScope(installation: Installation): Scope {
  return { installation, names: [installation.name], all: false, objects: [] };
}

/** Looks at everything once, from the live configurations. Whatever goes wrong is a finding. */
export function runRound(base: RoundSettings, scope: Scope): Promise<Findings> {
  return withDeadline(Infinity, base.signal, async (signal) => {
    // Every probe in flight listens to it, which is why it is not the caller's own.
    setMaxListeners(0, signal);
    const { reached, notes, close } = await findApiServers({ ...base, signal });
    const connections = new Connections({ keepAlive: true });
    try {
      return merge([...(await check({ ...base, signal, apiServers: reached, connections }, scope)), { notes }]);
    } catch (error) {
      return merge([{ problems: [{ target: "API server", ...diagnose(error) }] }]);
    } finally {
      connections.destroy();
      await close();
    }
  });
}

async function check(context: RoundContext, scope: Scope): Promise<Partial<Findings>[]> {
  const { own, foreign, ...findings } = await step(context, (signal) =>
    selectConfigurations(context.client, scope, signal),
  );
  const probeNamespaces = own.map(({ installation }) => installation.probeNamespace);
  const checked = await Promise.all([
    ...own.map((one) => checkOwn(context, one)),
    checkForeign(context, foreign.flatMap(registrationsOf), { objects: scope.objects, probeNamespaces }),
  ]);
  return [findings, ...checked];
}
