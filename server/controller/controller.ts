import { randomUUID } from "node:crypto";
import { Gauge } from "prom-client";
import type { Feature } from "../feature.ts";
import { Election, type Timings } from "../kube/election.ts";
import { auditDuty } from "./audit/duty.ts";
import { certificatesDuty } from "./certificates/duty.ts";
import { continuousProbesDuty } from "./continuous-probes.ts";
import type { ControllerContext, Duty } from "./duty.ts";
import { ExceptionStatuses } from "./exception-status.ts";
import { registrationDuty } from "./registration/duty.ts";
import { supervise } from "./supervise.ts";

/** Campaigns for the Lease and performs every duty while it leads, until the signal aborts. */
export async function runController(
  context: ControllerContext,
  features: readonly Feature[],
  signal: AbortSignal,
  timings?: Timings,
): Promise<void> {
  const leader = new Gauge({
    name: "gatehouse_leader",
    help: "1 while this controller holds the Lease, and 0 otherwise.",
    registers: [context.registry],
  });
  const parts = await Promise.all(features.flatMap((feature) => feature.controller?.(context) ?? []));
  const exceptions = new ExceptionStatuses();
  const factories: Record<string, (context: ControllerContext) => Duty> = {
    certificates: certificatesDuty,
    registration: (own) => registrationDuty(own, (rules) => parts.forEach((part) => part.onRulesInForce?.(rules))),
    watchdog: continuousProbesDuty,
    audit: (own) => auditDuty(own, exceptions.onAudited),
    exceptions: exceptions.duty,
    ...Object.fromEntries(parts.flatMap(({ duties }) => Object.entries(duties))),
  };
  const duties = Object.entries(factories).map(([name, create]) => {
    const log = context.log.child({ duty: name });
    return supervise(create({ ...context, log }), log);
  });

  const election = new Election({
    credentials: context.client.credentials,
    lease: { namespace: context.installation.namespace, name: context.installation.controller },
    // Two processes may be given one name, and must still not both lead.
    identity: `${context.identity}_${randomUUID()}`,
    log: context.log,
    timings,
    async lead(term) {
      leader.set(1);
      term.addEventListener("abort", () => leader.set(0));
      await Promise.all(duties.map((duty) => duty(term)));
    },
  });
  await Promise.all([election.run(signal), ...parts.map((part) => part.run(signal))]);
}
