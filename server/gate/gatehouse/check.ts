// Gatehouse's own entries. Its replicas say what they serve, and answer each probe with evidence.
import pMap from "p-map";
import { DISABLED_ANNOTATION } from "../../config/installation.ts";
import type { Advertisement } from "../../entries/entry.ts";
import { entryAt, unregistered } from "../../probe/advertised.ts";
import type { Configuration } from "../../probe/configurations.ts";
import { PER_SERVER } from "../../probe/connection.ts";
import { diagnose, diagnosis, problem, type Diagnosis, type Problem } from "../../probe/diagnosis.ts";
import { fetchAdvertisement, probeEntry } from "../../probe/direct.ts";
import { groupBy } from "../../support/collections.ts";
import { backendName, findBackend, targetOf, type Server } from "../backend.ts";
import { PER_ROUND, type RoundContext } from "../context.ts";
import { registrationsOf, type Registration } from "../registrations.ts";
import { failed, proved, reachable, type Cell, type Findings, type Outcome, type Row } from "../report.ts";
import type { OwnConfigurations } from "../scope.ts";
import { degradedRuleIn, noEvidenceWhileDegraded } from "./degraded.ts";
import { OwnDryRuns } from "./dry-runs.ts";

/** A ready replica, and what it advertises or why it would not say. */
type AdvertisingReplica = Server &
  ({ advertisement: Advertisement } | { advertisement?: undefined; failure: Diagnosis });

export async function checkOwn(
  context: RoundContext,
  { installation, configurations }: OwnConfigurations,
): Promise<Partial<Findings>> {
  const clientConfig = { service: { namespace: installation.namespace, name: installation.webhook } };
  const target = `configuration ${installation.name}`;
  const registrations = configurations.flatMap(registrationsOf);
  const backend = await findBackend(context, clientConfig, ["Deployment"]);
  const problems = [...backend.problems, ...configurationProblems(target, configurations)];
  const [first] = registrations;
  if (!first) return { problems };

  const replicas = await Promise.all(backend.servers.map((server) => askForEntries(context, server, first)));
  const ask = async (registration: Registration) => ({
    registration,
    direct: await directCells(context, registration, replicas),
  });
  const asked = await pMap(registrations, ask, PER_SERVER);
  const columns = context.apiServers.map(({ name, client }) => ({
    name,
    dryRuns: new OwnDryRuns(context, client, advertisementsOf(replicas)),
  }));
  const rows = await pMap(asked, ({ registration, direct }) => completeRow(registration, direct, columns), PER_ROUND);
  return {
    tables: [{ backend: backendName(clientConfig), installation: installation.name, rows }],
    problems: [
      ...problems,
      ...ruleSetProblems(backendName(clientConfig), replicas),
      ...unregisteredProblems(target, registrations, replicas),
    ],
    degraded: replicas.flatMap(({ name, advertisement }) =>
      (advertisement?.degraded ?? []).map(({ rule, reason }) => ({
        replica: name,
        rule,
        reason,
        enforces: advertisement?.enforcing?.includes(rule) ?? true,
      })),
    ),
  };
}

async function askForEntries(
  context: RoundContext,
  server: Server,
  registration: Registration,
): Promise<AdvertisingReplica> {
  try {
    return {
      ...server,
      advertisement: await fetchAdvertisement(targetOf(server, registration, context), context.signal),
    };
  } catch (error) {
    return { ...server, failure: diagnose(error) };
  }
}

function directCells(
  context: RoundContext,
  registration: Registration,
  replicas: AdvertisingReplica[],
): Promise<Cell[]> {
  return Promise.all(
    replicas.map(async (replica): Promise<Cell> => {
      return { target: replica.name, via: "direct", ...(await askReplica(context, registration, replica)) };
    }),
  );
}

async function completeRow(
  registration: Registration,
  direct: Cell[],
  apiServers: { name: string; dryRuns: OwnDryRuns }[],
): Promise<Row> {
  const { configuration, name, phase, path } = registration;
  const indirect = await Promise.all(
    apiServers.map(async (server): Promise<Cell> => {
      const outcome = await server.dryRuns
        .check(registration, direct)
        .catch((error: unknown) => failed(diagnose(error)));
      return { target: server.name, via: "api-server", ...outcome };
    }),
  );
  return { configuration, name, phase, path, cells: [...direct, ...indirect] };
}

const advertisementsOf = (replicas: AdvertisingReplica[]) =>
  replicas.flatMap(({ advertisement }) => advertisement ?? []);

async function askReplica(
  context: RoundContext,
  registration: Registration,
  replica: AdvertisingReplica,
): Promise<Outcome> {
  if (!replica.advertisement) return failed(replica.failure);
  const entry = entryAt(registration.path, replica.advertisement);
  if (!entry) return failed(diagnosis("not-found", `it does not serve ${registration.path}`));
  try {
    const { ruleSet } = await probeEntry(targetOf(replica, registration, context), entry, context.signal);
    return proved(`it answered the probe with rule set ${ruleSet}`);
  } catch (error) {
    const failure = diagnose(error);
    const rule = failure.cause === "no-evidence" && degradedRuleIn(entry, [replica.advertisement]);
    return rule ? reachable(noEvidenceWhileDegraded(rule)) : failed(failure);
  }
}

function configurationProblems(target: string, configurations: Configuration[]): Problem[] {
  const off = configurations.filter(({ metadata }) => metadata?.annotations?.[DISABLED_ANNOTATION] === "true");
  if (off.length > 0) {
    return off.map(({ kind }) => problem(target, "switched-off", `the ${kind} is switched off`));
  }
  if (configurations.some(({ webhooks = [] }) => webhooks.length > 0)) return [];
  return [problem(target, "not-registered", "it has no entries")];
}

function unregisteredProblems(
  target: string,
  registrations: Registration[],
  replicas: AdvertisingReplica[],
): Problem[] {
  const paths = registrations.map(({ path }) => path);
  const entries = advertisementsOf(replicas).flatMap((advertisement) => advertisement.entries);
  const missing = [...new Set(unregistered(entries, paths).map(({ path }) => path))];
  if (missing.length === 0) return [];
  return [problem(target, "not-registered", `no entry calls ${missing.join(", ")}, which the replicas serve`)];
}

function ruleSetProblems(target: string, replicas: AdvertisingReplica[]): Problem[] {
  const heard = replicas.flatMap(({ name, advertisement }) => (advertisement ? [{ name, ...advertisement }] : []));
  const groups = [...groupBy(heard, ({ ruleSet }) => ruleSet)].map(
    ([ruleSet, members]) => `${ruleSet} on ${members.map(({ name }) => name).join(", ")}`,
  );
  if (groups.length < 2) return [];
  return [problem(target, "rule-sets-differ", `the rule sets are ${groups.join("; ")}`)];
}
