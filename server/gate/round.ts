import type { RawObject } from "../admission/object.ts";
import { CONFIGURATION } from "../kube/names.ts";
import { findApiServers } from "./api-servers.ts";
import { step, type RoundContext } from "./context.ts";
import { diagnose } from "./diagnosis.ts";
import { checkOwn } from "./own.ts";
import { readConfigurations } from "./registrations.ts";
import { merge, type Findings } from "./report.ts";

/** What to gate. */
export interface Scope {
  names: readonly string[];
  all: boolean;
  objects: readonly RawObject[];
}

export const OWN_SCOPE: Scope = { names: [CONFIGURATION], all: false, objects: [] };

/** Looks at everything once, from the live configurations. Whatever goes wrong is a finding. */
export async function runRound(base: Omit<RoundContext, "apiServers">, scope: Scope): Promise<Findings> {
  const { reached, notes, close } = await findApiServers(base);
  try {
    return merge([...(await check({ ...base, apiServers: reached }, scope)), { notes }]);
  } catch (error) {
    return merge([{ problems: [{ target: "API server", ...diagnose(error) }] }]);
  } finally {
    await close();
  }
}

async function check(context: RoundContext, scope: Scope): Promise<Partial<Findings>[]> {
  const configurations = await step(context, (signal) => readConfigurations(context.client, scope.names, signal));
  return [await checkOwn(context, configurations)];
}
