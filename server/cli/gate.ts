import { GateError, waitForAdmission, type Report } from "../gate/gate.ts";
import { formatJunit } from "../gate/junit.ts";
import { readObjects } from "../gate/object-files.ts";
import { progressOn } from "../gate/progress.ts";
import { formatReport } from "../gate/text.ts";
import type { ClusterFlags } from "../kube/credentials.ts";

export interface GateFlags extends ClusterFlags {
  /** Milliseconds. */
  timeout: number;
  webhookConfig: string[];
  all?: boolean;
  object: string[];
  output: keyof typeof FORMATS;
}

const FORMATS = {
  text: formatReport,
  json: (report: Report) => `${JSON.stringify(report, undefined, 2)}\n`,
  junit: formatJunit,
};

export async function run({ webhookConfig, object, output, ...flags }: GateFlags): Promise<void> {
  const objects = (await Promise.all(object.map(readObjects))).flat();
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
