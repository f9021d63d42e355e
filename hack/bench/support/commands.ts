// Runs a command to its end, and says what it took.
import { spawnSync } from "node:child_process";
import { devNull } from "node:os";
import { CLI } from "../../../server/dev/supervisor/processes.ts";
import { SECOND } from "../../../server/support/time.ts";
import { figure, median } from "./report.ts";

/** GNU time, which knows a finished process's peak memory. */
export const TIME = "time";

export interface Usage {
  seconds: number;
  cpuSeconds: number;
  mib: number;
  status: number | null;
  stdout: string;
}

export const gatehouse = (...args: string[]) => [process.execPath, CLI, ...args];

export function measure(command: readonly string[]): Usage {
  const start = performance.now();
  const options = { encoding: "utf8", maxBuffer: Infinity, env: { ...process.env, KUBECONFIG: devNull } } as const;
  const { status, stdout, stderr } = spawnSync(TIME, ["--format=\\n%U %S %M", ...command], options);
  const seconds = (performance.now() - start) / SECOND;
  const [user = NaN, system = NaN, kib = NaN] = stderr.trim().split(/\s/).slice(-3).map(Number);
  if (status !== 0 && status !== 1)
    throw new Error(`${command.join(" ")} exited with ${status}: ${stderr}${stdout.slice(-2000)}`);
  return { seconds, cpuSeconds: user + system, mib: kib / 1024, status, stdout };
}

/** The medians of several runs, with the last one's output. */
export function measureOften(runs: number, command: readonly string[]): Usage {
  const all = Array.from({ length: runs }, () => measure(command));
  const typical = (key: "seconds" | "cpuSeconds" | "mib") => median(all.map((usage) => usage[key]));
  return {
    ...(all.at(-1) as Usage),
    seconds: typical("seconds"),
    cpuSeconds: typical("cpuSeconds"),
    mib: typical("mib"),
  };
}

export const columnsOf = ({ seconds, cpuSeconds, mib }: Usage) => ({
  "Time (s)": figure(seconds, 2),
  "CPU (s)": figure(cpuSeconds, 2),
  "Peak memory (MiB)": figure(mib),
});
