import { fileURLToPath } from "node:url";
import type { ConfigInput } from "../../../server/config/schema.ts";
import type { Lifetime } from "../../../server/dev/lifetime.ts";
import type { System } from "../../../server/dev/system.ts";
import { pause, SECOND } from "../../../server/support/time.ts";
import { strictHostnames } from "../../../test/hostnames/strict.ts";
import type { FailedWrite } from "../../../test/load/writers.ts";
import { startSystem } from "../../../test/system.ts";
import { createTenants, lookupWrites, routeWrites } from "../../../test/tenants.ts";

/** Writes must work from this long after the API server answers again. */
export const GRACE = SECOND;

export const NEEDS_SERVICE = "test/modules/needs-service.ts";

/** Two replicas and two controllers with these modules, named from the repository's root, and writes for hostnames and for a lookup. */
export async function startTarget(files: string[], config: ConfigInput, lifetime: Lifetime) {
  const modules = files.map((file) => fileURLToPath(new URL(`../../../${file}`, import.meta.url)));
  const system = await startSystem({ config: strictHostnames({ ...config, modules }) });
  lifetime.onStop(system.stop);
  await createTenants(system.client);
  const writes = [...routeWrites(system.client), ...lookupWrites(system.client)];
  return { system, writes };
}

export async function pauseApiServer({ apiServer }: System, ms: number): Promise<void> {
  apiServer.pause();
  await pause(ms);
  apiServer.resume();
}

export const isWrongAdmission = ({ problem }: FailedWrite) => problem.startsWith("admitted");
