import { GateError, waitForAdmission } from "../gate/gate.ts";
import { formatJunit } from "../gate/junit.ts";
import { progressOn } from "../gate/progress.ts";
import { formatReport } from "../gate/text.ts";
import type { ClusterFlags } from "../kube/credentials.ts";
import type { RawObject } from "../kube/object.ts";
import { readObjects } from "../manifests/parse.ts";
import { UsageError } from "../support/errors.ts";
import { formatJson } from "../support/text.ts";

export interface GateFlags extends ClusterFlags {
  /** Milliseconds. */
  timeout: number;
  webhookConfig: string[];
  namespace?: string;
  all?: boolean;
  allowUnproved?: boolean;
  object: string[];
  output: keyof typeof FORMATS;
}

const FORMATS = { text: formatReport, json: formatJson, junit: formatJunit };

export async function run({ webhookConfig, object, output, ...flags }: GateFlags): Promise<void> {
  const objects = (await Promise.all(object.map(objectsIn))).flat();
  const progress = progressOn(process.stderr);
  const options = { ...flags, webhookConfigs: webhookConfig, objects, onProgress: progress.show };
  const report = await waitForAdmission(options).catch((error: unknown) => {
    if (error instanceof GateError) return error.report;
    throw error;
  });
  progress.clear();
  process.stdout.write(FORMATS[output](report));
  process.exitCode = report.passed ? 0 : 1;
}

async function objectsIn(file: string): Promise<RawObject[]> {
  const objects = await readObjects(file);
  if (objects.length === 0) throw new UsageError(`${file} holds no object. Name a manifest that kubectl could create.`);
  return objects;
}
