// Runs `gatehouse check` on many small manifests.
import { spawnSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CLI } from "../../server/dev/supervisor/processes.ts";
import { SECOND } from "../../server/support/time.ts";
import { STRICT_HOSTNAMES_FILE } from "../../test/hostnames/strict.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, median, printTable } from "./support/report.ts";

const PER_TEAM = 100;
const FILES = 10;

/** Has the process say what it used, as it exits. */
const REPORT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

export async function run(args: string[]): Promise<boolean> {
  const options = { manifests: { type: "string", default: "100000" }, runs: { type: "string", default: "3" } } as const;
  const { values } = parseArgs({ args, options });
  const [manifests, runs] = [Number(values.manifests), Number(values.runs)];
  if (!(manifests >= PER_TEAM && manifests % PER_TEAM === 0))
    throw new Error(`--manifests takes a multiple of ${PER_TEAM}`);
  if (!Number.isInteger(runs) || runs < 1) throw new Error("--runs takes a whole number from 1");
  console.log(`gatehouse check on ${figure(manifests)} manifests, median of ${runs}. ${describeMachine()}`);

  const dir = await mkdtemp(join(tmpdir(), "gatehouse-bench-"));
  try {
    const teams = manifests / PER_TEAM;
    await writeManifests(dir, teams);
    const expected = `Failed: ${manifests} objects, ${teams} refused.\n`;
    const rounds = Array.from({ length: runs }, () => measure(dir, expected));
    const medianOf = (key: keyof Usage) => median(rounds.map((round) => round[key]));
    printTable([
      {
        "Time (s)": figure(medianOf("seconds"), 1),
        "CPU (s)": figure(medianOf("cpuSeconds"), 1),
        "Peak memory (MiB)": figure(medianOf("mib")),
      },
    ]);
    return true;
  } finally {
    await rm(dir, { recursive: true });
  }
}

interface Usage {
  seconds: number;
  cpuSeconds: number;
  mib: number;
}

function measure(dir: string, summary: string): Usage {
  const command = ["--import", REPORT_USAGE, CLI, "check", dir, "--config", STRICT_HOSTNAMES_FILE];
  const start = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, command, { encoding: "utf8", maxBuffer: Infinity });
  const seconds = (performance.now() - start) / SECOND;
  if (!stdout.endsWith(summary)) throw new Error(`check gave other verdicts: ${stdout.slice(-200)}${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr) as NodeJS.ResourceUsage;
  return { seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, mib: maxRSS / 1024 };
}

async function writeManifests(dir: string, teams: number): Promise<void> {
  for (let team = 0; team < teams; team++) {
    await writeFile(join(dir, `${team % FILES}.yaml`), manifestsOf(`team-${team}`).join(""), { flag: "a" });
  }
}

/** A Domain, an Ingress for a name that is not the team's, and then Ingresses and Services by turns. */
function manifestsOf(team: string): string[] {
  const manifest = (apiVersion: string, kind: string, name: string, rest = "") =>
    `---\napiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n  namespace: ${team}\n${rest}`;
  const ingress = (name: string, host: string) =>
    manifest("networking.k8s.io/v1", "Ingress", name, `spec:\n  rules:\n    - host: ${host}\n`);
  const service = (name: string) => manifest("v1", "Service", name, "spec:\n  ports:\n    - port: 80\n");
  return [
    manifest("gatehouse.dev/v1alpha1", "Domain", `${team}.example.com`),
    ingress("stray", `${team}.example.net`),
    ...Array.from({ length: PER_TEAM - 2 }, (_, n) =>
      n % 2 === 0 ? ingress(`app-${n}`, `app-${n}.${team}.example.com`) : service(`app-${n}`),
    ),
  ];
}
