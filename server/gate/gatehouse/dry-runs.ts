// Gatehouse's own entries, through one API server.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Advertisement, Entry } from "../../entries/entry.ts";
import { evidenceIn, withNonce, type Evidence } from "../../entries/evidence.ts";
import type { KubeClient } from "../../kube/client.ts";
import { resourceName, type RawObject, type Resource } from "../../kube/object.ts";
import { entryAt } from "../../probe/advertised.ts";
import { diagnosis } from "../../probe/diagnosis.ts";
import { messageOf } from "../../support/errors.ts";
import { step, type RoundContext } from "../context.ts";
import { deniedBy, dryRunCreate, explainError, unproved, type DryRun } from "../dry-run.ts";
import type { Registration } from "../registrations.ts";
import { failed, notProbed, proved, type Outcome } from "../report.ts";
import { degradedRuleBehind, noEvidenceWhileDegraded } from "./degraded.ts";

interface Probed extends DryRun {
  evidence: Evidence[];
}

/**
 * One round's dry runs. Each calls every entry on its kind, so one for each entry would cost the square of their
 * number. The first of a kind therefore asks them all for evidence, and only an entry that gave none gets its own.
 */
export class OwnDryRuns {
  readonly #context: RoundContext;
  readonly #client: KubeClient;
  readonly #advertisements: Advertisement[];
  readonly #served = new Map<string, Promise<Resource | undefined>>();
  readonly #firstRuns = new Map<string, Promise<Probed>>();

  constructor(context: RoundContext, client: KubeClient, advertisements: Advertisement[]) {
    this.#context = context;
    this.#client = client;
    this.#advertisements = advertisements;
  }

  /** `direct` is what the replicas showed of the entry. */
  async check(registration: Registration, direct: Outcome[]): Promise<Outcome> {
    const { name, path } = registration;
    const [entry] = this.#advertisements.flatMap((one) => entryAt(path, one) ?? []);
    if (!entry) return notProbed("no replica offered a probe for it");
    if (!isCurrent(registration, entry)) {
      return failed(diagnosis("not-registered", `${name} is registered with other settings than the replicas ask for`));
    }
    const { probe } = entry;
    if (probe.isPlaceholder)
      return unproved("it is for policies or a custom workload, which have no probe to dry-run", direct);
    const resource = await this.#servedAs(probe.resource);
    if (!resource)
      return { ...notProbed(`this cluster does not serve ${resourceName(probe.resource)}`), served: false };
    if (probe.operation !== "CREATE" || probe.subresource) {
      return unproved("its dry run would need a stored object", direct);
    }

    const run = await this.#runFor(entry, resource);
    const evidence = this.#evidenceOf(entry, run);
    return evidence ? proved(`${evidence.replica} answered the dry run`) : this.#explain(name, entry, run, direct);
  }

  #servedAs(resource: Resource): Promise<Resource | undefined> {
    const key = JSON.stringify(resource);
    const served = this.#served.get(key) ?? step(this.#context, (signal) => this.#client.served(resource, signal));
    this.#served.set(key, served);
    return served;
  }

  async #runFor(entry: Entry, resource: Resource): Promise<Probed> {
    const key = resourceName(resource);
    const isFirst = !this.#firstRuns.has(key);
    const started = this.#firstRuns.get(key) ?? this.#run(resource, entry.probe.object);
    this.#firstRuns.set(key, started);
    const first = await started;
    if (this.#evidenceOf(entry, first)) return first;
    // The API server caps a reply's warnings, so a run that brought any may have lost this entry's.
    return isFirst && first.warnings.length === 0 ? first : this.#run(resource, entry.probe.object, entry.path);
  }

  async #run(resource: Resource, object: RawObject, path?: string): Promise<Probed> {
    const nonce = randomUUID();
    const run = await dryRunCreate(this.#context, this.#client, resource, withNonce(object, nonce, path));
    return { ...run, evidence: evidenceIn(run.warnings, nonce) };
  }

  /** Another installation may answer on a path of the same name, with another rule set. */
  #evidenceOf(entry: Entry, { evidence }: Probed): Evidence | undefined {
    return evidence.find(
      ({ path, ruleSet }) => path === entry.path && this.#advertisements.some((one) => one.ruleSet === ruleSet),
    );
  }

  #explain(name: string, entry: Entry, run: Probed, direct: Outcome[]): Outcome {
    const rule = degradedRuleBehind(run, entry, this.#advertisements, direct);
    if (rule) return unproved(noEvidenceWhileDegraded(rule), direct);
    const other = run.evidence.find(({ path }) => path === entry.path);
    if (other) {
      const message = `${other.replica} answered with rule set ${other.ruleSet}, which no ready replica advertised`;
      return failed(diagnosis("rule-sets-differ", message));
    }
    if (deniedBy(name, run)) return failed(diagnosis("no-evidence", messageOf(run.error)));
    if (run.error) return explainError(name, run.error, direct);
    return failed(
      diagnosis("not-called", `the dry run passed with no evidence from ${name}: it was skipped, or failed open`),
    );
  }
}

/** Whether the controller has caught up with the replicas. A platform may have added selectors and conditions. */
function isCurrent({ webhook: live }: Registration, { webhook: wanted }: Entry): boolean {
  const within = (items: unknown[] = [], all: unknown[] = []) =>
    items.every((item) => all.some((other) => isDeepStrictEqual(item, other)));
  return (
    live.failurePolicy === wanted.failurePolicy &&
    within(wanted.rules, live.rules) &&
    within(wanted.matchConditions, live.matchConditions) &&
    within(wanted.namespaceSelector.matchExpressions, live.namespaceSelector?.matchExpressions)
  );
}
