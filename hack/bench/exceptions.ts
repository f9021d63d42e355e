// Runs `gatehouse check` on many violators, with an exception for each and with none.
import { spawnSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { stringify } from "yaml";
import { SECOND } from "../../server/support/time.ts";
import { pod, workload } from "../../test/library/objects.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, median, printTable } from "./support/report.ts";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The ways in which an exception can single out the nth violator. */
const WHERES = [
  (n: number) => ({ namespaces: ["shop"], names: [`app-${n}-web`] }),
  (n: number) => ({ namespaces: ["sh*"], names: [`app-${n}-*`] }),
  (n: number) => ({ namespaces: ["shop"], labels: { matchLabels: { app: `app-${n}` } } }),
];

export async function run(args: string[]): Promise<boolean> {
  const options = { violators: { type: "string", default: "3000" }, runs: { type: "string", default: "3" } } as const;
  const { values } = parseArgs({ args, options });
  const [violators, runs] = [Number(values.violators), Number(values.runs)];
  if (![violators, runs].every((count) => Number.isInteger(count) && count >= 1)) {
    throw new Error("--violators and --runs take a whole number from 1");
  }
  console.log(`gatehouse check on ${figure(violators)} violators, median of ${runs}. ${describeMachine()}`);

  const dir = await mkdtemp(join(tmpdir(), "gatehouse-bench-"));
  try {
    const write = (file: string, objectOf: (n: number) => object) =>
      writeFile(join(dir, file), Array.from({ length: violators }, (_, n) => stringify(objectOf(n))).join("---\n"));
    await writeFile(join(dir, "config.yaml"), "rules: { pod-security: {} }");
    await write("violators.yaml", violator);
    await write("exceptions.yaml", exception);
    const rounds = Array.from({ length: runs }, () => ({
      none: secondsToCheck(dir, ["violators.yaml"], 1),
      each: secondsToCheck(dir, ["violators.yaml", "exceptions.yaml"], 0),
    }));
    const [none, each] = [median(rounds.map((one) => one.none)), median(rounds.map((one) => one.each))];
    printTable([
      { Exceptions: "None", "Time (s)": figure(none, 2) },
      { Exceptions: figure(violators), "Time (s)": figure(each, 2) },
    ]);
    return judge([{ what: "Time with exceptions, over that with none", value: each / none, atMost: 2 }]);
  } finally {
    await rm(dir, { recursive: true });
  }
}

function violator(n: number): object {
  const metadata = { name: `app-${n}-web`, namespace: "shop", labels: { app: `app-${n}` } };
  return { ...workload("Deployment", pod({}, { hostPID: true })), metadata };
}

function exception(n: number): object {
  const spec = { rules: ["pod-security/host-namespaces"], where: WHERES[n % WHERES.length]?.(n), reason: "Legacy" };
  return { apiVersion: "gatehouse.dev/v1alpha1", kind: "RuleException", metadata: { name: `app-${n}` }, spec };
}

function secondsToCheck(cwd: string, files: string[], expectedStatus: number): number {
  const start = performance.now();
  const command = [CLI, "check", "--config", "config.yaml", ...files];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, {
    cwd,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== expectedStatus) throw new Error(`check gave other verdicts: ${stdout.slice(-200)}${stderr}`);
  return (performance.now() - start) / SECOND;
}
