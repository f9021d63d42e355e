// What one namespace's burst of Domains costs another, with the shipped processes and timings.
//   npm run bench -- busy [--domains 2000] [--clients 64]
import { parseArgs } from "node:util";
import { INGRESSES } from "../../server/features/hostnames/model/resources.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import { strictHostnames } from "../../test/hostnames/strict.ts";
import { Tenant } from "../../test/hostnames/tenant.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, median } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { inParallel } from "./support/tenants.ts";

const BETWEEN_APPLIES = SECOND / 2;

export function run(args: string[]): Promise<boolean> {
  const options = { domains: { type: "string", default: "2000" }, clients: { type: "string", default: "64" } } as const;
  const { values } = parseArgs({ args, options });
  const names = Array.from({ length: Number(values.domains) }, (_, index) => `site-${index}.example`);

  return withLifetime(async (lifetime) => {
    const { client, stop } = await startSystem({ config: strictHostnames() });
    lifetime.onStop(stop);
    const [busy, quiet] = [await Tenant.create(client, "busy"), await Tenant.create(client, "quiet")];

    const startedAt = performance.now();
    let isOver = false;
    const burst = inParallel(names, (name) => busy.claim(name), Number(values.clients))
      .then(() => busy.until(names.at(-1) ?? "", "Granted"))
      .finally(() => (isOver = true));
    const applies = [];
    for (; !isOver; await pause(BETWEEN_APPLIES)) applies.push(await apply(quiet, `quiet-${applies.length}.example`));
    await burst;

    const seconds = applies.map((one) => one.seconds);
    console.log(
      `${describeMachine()}. The burst was granted in ${figure((performance.now() - startedAt) / SECOND, 1)} s.`,
    );
    console.log(
      `The other namespace made ${applies.length} applies. Its median grant took ${figure(median(seconds), 1)} s.`,
    );
    return judge([
      { what: "Its applies that were refused", value: applies.filter(({ passed }) => !passed).length, atMost: 0 },
      { what: "Its slowest grant, s", value: Math.max(...seconds), atMost: 3 },
    ]);
  });
}

/** Writes a Domain and then its Ingress, as kubectl would. The time is from the first write until the Domain is Ready. */
async function apply(tenant: Tenant, name: string): Promise<{ passed: boolean; seconds: number }> {
  const startedAt = performance.now();
  const outcomes = [await tenant.claim(name), await tenant.serve(name, INGRESSES)];
  await tenant.until(name, "Granted");
  return { passed: outcomes.every((it) => it === "admitted"), seconds: (performance.now() - startedAt) / SECOND };
}
