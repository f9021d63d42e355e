import { DEFAULT_INSTALLATION } from "../config/installation.ts";
import { connect, type KubeClient } from "../kube/client.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import type { RawObject } from "../kube/object.ts";
import { UsageError } from "../support/errors.ts";
import { MINUTE, pause, SECOND, withDeadline } from "../support/time.ts";
import { failuresOf, type Report } from "./report.ts";
import { runRound } from "./round.ts";
import type { Scope } from "./scope.ts";
import { formatReport } from "./text.ts";
import { withUnproved } from "./unproved.ts";

export type { Cause, Diagnosis } from "../probe/diagnosis.ts";
export type { Cell, Report } from "./report.ts";

/** One clean round can be luck: the API server picks a connection, and the Service a replica. */
export const CLEAN_ROUNDS = 3;

/** Spreads the clean rounds over half a second, which is longer than a watch event takes to arrive. */
const PAUSE_AFTER_CLEAN = 0.25 * SECOND;
const PAUSE_AFTER_FAILURE = 0.5 * SECOND;

/** However short the timeout, a healthy replica on a busy node is not called frozen sooner than this. */
const LEAST_STEP_TIMEOUT = 2 * SECOND;

export interface GateOptions extends ClusterFlags {
  /** Used in place of `kubeconfig` and `context`, and left open. */
  client?: KubeClient;
  /** Names of webhook configurations. Those of every installation of Gatehouse unless given. */
  webhookConfigs?: readonly string[];
  /** Of Gatehouse's installations, only the one in this namespace. It must exist. */
  namespace?: string;
  /** Every webhook configuration in the cluster. */
  all?: boolean;
  /** Objects to dry-run against other people's entries, in place of generated ones. */
  objects?: readonly RawObject[];
  /** Passes though no dry run showed that an API server calls the webhooks, as for one that takes only deletions. */
  allowUnproved?: boolean;
  /** Milliseconds; two minutes unless given. The first round, and a run of clean ones, may finish after it. */
  timeout?: number;
  signal?: AbortSignal;
  /** Called after each round. */
  onProgress?: (report: Report) => void;
}

/** The gate did not pass in time. The message is the whole report, as text. */
export class GateError extends Error {
  override name = "GateError";
  readonly report: Report;

  constructor(report: Report) {
    super(`admission is not working\n\n${formatReport(report)}`);
    this.report = report;
  }
}

/** Resolves once admission provably works. It rejects with a GateError at the timeout, or with the signal's reason. */
export async function waitForAdmission(options: GateOptions = {}): Promise<Report> {
  const scope = scopeOf(options);
  const client = options.client ?? (await connect(options));
  try {
    const report = await repeatRounds(client, scope, options);
    if (!report.passed) throw new GateError(report);
    return report;
  } finally {
    if (!options.client) await client.close();
  }
}

function scopeOf({ webhookConfigs = [], all = false, namespace, objects = [] }: GateOptions): Scope {
  const names = [...new Set(webhookConfigs)];
  if (namespace !== undefined && !/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(namespace)) {
    throw new UsageError(
      `--namespace ${JSON.stringify(namespace)} is not a namespace's name. Name the one that Gatehouse is installed in.`,
    );
  }
  if (objects.length > 0 && !all && names.every((name) => name === DEFAULT_INSTALLATION.name)) {
    throw new UsageError("--object is for other people's webhooks. Name them with --webhook-config or --all.");
  }
  return { names, all, namespace, objects };
}

async function repeatRounds(client: KubeClient, scope: Scope, options: GateOptions): Promise<Report> {
  const { timeout = 2 * MINUTE, allowUnproved = false, signal, onProgress } = options;
  const stepTimeout = Math.max(LEAST_STEP_TIMEOUT, timeout / CLEAN_ROUNDS);
  const start = performance.now();
  const elapsed = () => Math.round(performance.now() - start);
  const remaining = () => Math.max(0, timeout - elapsed());

  const round = async (until?: AbortSignal) =>
    withUnproved(await runRound({ client, stepTimeout, signal: until }, scope), allowUnproved);

  let findings = await round(signal);
  let cleanRounds = 0;
  for (;;) {
    signal?.throwIfAborted();
    cleanRounds = failuresOf(findings).length === 0 ? cleanRounds + 1 : 0;
    const report = { passed: cleanRounds === CLEAN_ROUNDS, cleanRounds, elapsedMs: elapsed(), ...findings };
    onProgress?.(report);
    if (report.passed) return report;

    await pause(cleanRounds > 0 ? PAUSE_AFTER_CLEAN : Math.min(PAUSE_AFTER_FAILURE, remaining()), signal);
    // Only a round that follows a failure is cut short, so there is always a diagnosis to give.
    const next = await withDeadline(cleanRounds > 0 ? Infinity : remaining(), signal, async (until) => {
      const found = await round(until);
      return until.aborted ? undefined : found;
    });
    signal?.throwIfAborted();
    if (!next) return { ...report, elapsedMs: elapsed() };
    findings = next;
  }
}
