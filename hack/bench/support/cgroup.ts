import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ROOT = "/sys/fs/cgroup";

/** Microseconds. A tenth of the kubelet's period, so that a small share is a slow core and not a series of stops. */
const CPU_PERIOD = 10_000;

/** A container's limits, for one process. */
export interface Cgroup {
  /** Runs the command that follows it inside the limits. */
  prefix: string[];
  /** 1 is a whole core. */
  limitCpu(share: number): void;
  remove(): void;
}

/** Exits 2 unless this is root on cgroup v1. */
export function createCgroup(memoryMiB: number): Cgroup {
  if (process.getuid?.() !== 0 || !existsSync(join(ROOT, "memory"))) {
    console.error("This benchmark sets a container's limits, for which it needs root and cgroup v1.");
    process.exit(2);
  }
  // Below the groups that this process is in, so that their limits still hold.
  const own = readFileSync("/proc/self/cgroup", "utf8");
  const [memory = "", cpu = ""] = ["memory", "cpu"].map((controller) => {
    const parent = new RegExp(`\\b${controller}\\b[^:\\n]*:(.*)`).exec(own)?.[1] ?? "";
    const folder = join(ROOT, controller, parent, `gatehouse-bench-${process.pid}`);
    mkdirSync(folder);
    return folder;
  });
  writeFileSync(join(memory, "memory.limit_in_bytes"), `${memoryMiB}M`);
  writeFileSync(join(cpu, "cpu.cfs_period_us"), `${CPU_PERIOD}`);

  const enter = 'echo $$ >"$1/cgroup.procs" && echo $$ >"$2/cgroup.procs" && shift 2 && exec "$@"';
  return {
    prefix: ["sh", "-c", enter, "sh", memory, cpu],
    limitCpu: (share) => writeFileSync(join(cpu, "cpu.cfs_quota_us"), `${share * CPU_PERIOD}`),
    remove: () => [memory, cpu].forEach((folder) => rmdirSync(folder)),
  };
}
