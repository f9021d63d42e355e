// Times `gatehouse gate` as a user would: a new process with a kubeconfig, from its start to its exit.
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { CLI } from "../../server/dev/supervisor/processes.ts";
import type { SystemOptions } from "../../server/dev/system.ts";
import { rowsOf, type Report } from "../../server/gate/report.ts";
import { SECOND } from "../../server/support/time.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, median, printTable } from "./support/report.ts";

/** A rule with conditions has an entry of its own. With the ten built-in entries, these make fifty. */
const RULES = `import { defineRule, kinds } from "gatehouse";

const KINDS = [kinds.ConfigMap, kinds.Secret, kinds.ServiceAccount];

export default Array.from({ length: 40 }, (_, n) => {
  const match = KINDS[n % KINDS.length];
  const violation = { code: "marked", field: "metadata.labels", message: "It is marked.", remedy: "Remove the label." };
  return defineRule({
    name: "rule-" + n,
    match: [{ resource: match, matchConditions: [{ name: "labelled", expression: "has(object.metadata.labels)" }] }],
    validate: ({ metadata }) => (metadata?.labels?.mark === String(n) ? [violation] : []),
    probe: { object: { apiVersion: "v1", kind: match.kind, metadata: { labels: { mark: String(n) } } } },
  });
});
`;

export async function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { runs: { type: "string", default: "5" } } });
  const runs = Number(values.runs);
  if (!Number.isInteger(runs) || runs < 1) throw new Error("--runs takes a whole number from 1");
  console.log(`gatehouse gate, ${runs} runs each. ${describeMachine()}`);

  const dir = await mkdtemp(join(tmpdir(), "gatehouse-bench-"));
  try {
    const module = join(dir, "rules.ts");
    await writeFile(module, RULES);
    const healthy = await measure({ replicas: 2 }, runs);
    const large = await measure({ replicas: 5, config: { modules: [module] } }, runs);
    printTable(
      [healthy, large].map(({ entries, replicas, seconds }) => ({
        Entries: figure(entries),
        Replicas: figure(replicas),
        "Median (s)": figure(median(seconds), 2),
        "Slowest (s)": figure(Math.max(...seconds), 2),
      })),
    );
    return judge([
      { what: "Default install, median seconds", value: median(healthy.seconds), atMost: 3 },
      { what: "Entries in the large install", value: large.entries, atLeast: 50 },
      { what: "Large install, median seconds", value: median(large.seconds), atMost: 10 },
    ]);
  } finally {
    await rm(dir, { recursive: true });
  }
}

async function measure(options: Omit<SystemOptions, "features"> & { replicas: number }, runs: number) {
  const system = await startSystem(options);
  try {
    const seconds = [];
    let entries = 0;
    for (let done = 0; done < runs; done++) {
      const start = performance.now();
      const command = [CLI, "gate", "--kubeconfig", system.kubeconfig, "-o", "json"];
      const { stdout } = await promisify(execFile)(process.execPath, command);
      seconds.push((performance.now() - start) / SECOND);
      const rows = rowsOf(JSON.parse(stdout) as Report);
      const weak = rows.find(({ cells }) => cells.some(({ result }) => result !== "proved"));
      if (weak) throw new Error(`the gate passed without proving ${JSON.stringify(weak)}`);
      entries = rows.length;
    }
    return { entries, replicas: options.replicas, seconds };
  } finally {
    await system.stop();
  }
}
