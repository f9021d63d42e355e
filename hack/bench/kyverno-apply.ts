// `gatehouse check --policies` beside `kyverno apply`, on Deployments under Kyverno's pod-security policies.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { stringify } from "yaml";
import type { Report } from "../../server/offline/report.ts";
import { generatePods, SECURITY_EDITS } from "../../test/library/generate.ts";
import { workload } from "../../test/library/objects.ts";
import { columnsOf, gatehouse, measure, measureOften, TIME, type Usage } from "./support/commands.ts";
import { KYVERNO, writePodSecurity } from "./support/kyverno.ts";
import { describeMachine, need } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { typicalPod } from "./support/typical-pod.ts";

const PER_FILE = 500;
/** One Deployment in this many has its security settings changed at random. */
const EDITED_EVERY = 5;

export async function run(args: string[]): Promise<boolean> {
  need(TIME, KYVERNO);
  const options = { deployments: { type: "string", default: "5000" }, runs: { type: "string", default: "3" } } as const;
  const { values } = parseArgs({ args, options });
  const [count, runs] = [Number(values.deployments), Number(values.runs)];

  const dir = await mkdtemp(join(tmpdir(), "gatehouse-bench-"));
  try {
    const [classic, cel] = [
      await writePodSecurity("pod-security", dir),
      await writePodSecurity("pod-security-vpol", dir),
    ];
    const [input, tenfold] = [await writeDeployments(dir, count), await writeDeployments(dir, 10 * count)];
    const check = (policies: string, manifests: string) =>
      gatehouse("check", "--policies", policies, manifests, "-o", "json");

    const ours = measureOften(runs, check(classic, input));
    const twins = measureOften(runs, check(cel, input));
    const large = measure(check(classic, tenfold));
    const theirs = measure([KYVERNO, "apply", classic, "--resource", input, "--policy-report", "--output-format=json"]);

    const [refusedHere, refusedThere] = [refusalsOfGatehouse(ours), refusalsOfKyverno(theirs)];
    const differing = [...refusedHere, ...refusedThere].filter(
      (one) => !refusedHere.has(one) || !refusedThere.has(one),
    );
    for (const one of differing.slice(0, 10))
      console.log(`Only ${refusedHere.has(one) ? "Gatehouse" : "Kyverno"} finds ${one}`);
    console.log(`${figure(count)} Deployments; Gatehouse's figures are medians of ${runs}. ${describeMachine()}.`);
    printTable([
      { Command: "kyverno apply", ...columnsOf(theirs) },
      { Command: "gatehouse check", ...columnsOf(ours) },
      { Command: "with the CEL twins", ...columnsOf(twins) },
      { Command: "on ten times the input", ...columnsOf(large) },
    ]);
    return judge([
      { what: "Kyverno's time, over ours", value: theirs.seconds / ours.seconds, atLeast: 25 },
      { what: "our peak memory, over Kyverno's", value: ours.mib / theirs.mib, atMost: 1 },
      { what: "pairs of a Deployment and a policy that Kyverno refuses", value: refusedThere.size, atLeast: 1 },
      { what: "pairs on which the verdicts differ", value: differing.length, atMost: 0 },
      {
        what: "time with the CEL twins, over that with the classic policies",
        value: twins.seconds / ours.seconds,
        atMost: 1,
      },
      { what: "time on ten times the input, over that on the input", value: large.seconds / ours.seconds, atMost: 10 },
    ]);
  } finally {
    await rm(dir, { recursive: true });
  }
}

async function writeDeployments(dir: string, count: number): Promise<string> {
  const edited = generatePods(Math.ceil(PER_FILE / EDITED_EVERY), 28, SECURITY_EDITS);
  // Writing YAML is slow, so every file has the same Deployments under other names.
  const templates = Array.from({ length: PER_FILE }, (_, index) => {
    const pod = (index % EDITED_EVERY === 0 && edited[index / EDITED_EVERY]) || typicalPod("", "");
    const metadata = { ...pod.metadata, name: "NAME", namespace: "shop" };
    return stringify(workload("Deployment", { ...pod, metadata }), { version: "1.1", aliasDuplicateObjects: false });
  });
  const folder = join(dir, `${count}`);
  await mkdir(folder);
  for (let first = 0; first < count; first += PER_FILE) {
    const texts = templates.slice(0, count - first).map((text, index) => text.replace("NAME", `web-${first + index}`));
    await writeFile(join(folder, `${first}.yaml`), texts.join("---\n"));
  }
  return folder;
}

function refusalsOfGatehouse({ stdout }: Usage): Set<string> {
  const { results } = JSON.parse(stdout) as Report;
  return new Set(
    results.flatMap(({ name, violations, failures }) =>
      [...violations, ...failures].map(({ rule }) => `${name} against ${rule.split(":")[0]}`),
    ),
  );
}

interface KyvernoReport {
  results: { policy: string; result: string; resources: { name: string }[] }[];
}

function refusalsOfKyverno({ stdout }: Usage): Set<string> {
  const { results } = JSON.parse(stdout.slice(stdout.indexOf('{"'))) as KyvernoReport;
  const refusals = results.filter(({ result }) => result === "fail" || result === "error");
  return new Set(refusals.map(({ policy, resources }) => `${resources[0]?.name} against ${policy}`));
}
