// Kyverno's own CLI, as the judge of what a policy means.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import type { RawObject } from "../../server/kube/object.ts";

export interface KyvernoResult {
  policy: string;
  rule?: string;
  result: string;
  message?: string;
}

export interface KyvernoAnswer {
  results: KyvernoResult[];
  /** As the last mutating policy left it. */
  patched?: RawObject;
  /** Why Kyverno gave no results, if it stopped on this object. */
  crash?: string;
}

/** Each gets the UID that its answer is known by, so that names may repeat. */
export const numbered = (objects: RawObject[]): RawObject[] =>
  objects.map((object, index) => ({ ...object, metadata: { ...object.metadata, uid: `object-${index}` } }));

/** The text of a file for each flag, such as `--values-file`. */
export type FlagFiles = Record<string, string>;

const AS_REPORT = ["--policy-report", "--output-format=json"];

/** One answer for each of the objects, which are `numbered`. It takes one process, unless Kyverno stops on an object. */
export async function applyWithKyverno(
  kyverno: string,
  policies: object[],
  objects: RawObject[],
  flags: FlagFiles = {},
): Promise<KyvernoAnswer[]> {
  const { stdout, stderr } = await runApply(kyverno, policies, objects, AS_REPORT, flags);
  const reports = stdout.match(/\{"kind":"\w*Report".*/g) ?? [];
  if (reports.length === 0 && stderr !== "") {
    if (!/^panic|failed to apply/m.test(stderr)) throw new Error(`Kyverno cannot run: ${stderr}`);
    if (objects.length === 1) return [{ results: [], crash: stderr.split("\n")[0] }];
    const half = Math.ceil(objects.length / 2);
    const first = await applyWithKyverno(kyverno, policies, objects.slice(0, half), flags);
    return [...first, ...(await applyWithKyverno(kyverno, policies, objects.slice(half), flags))];
  }
  const results: (KyvernoResult & { resources: { uid: string }[] })[] = reports.flatMap(
    (report) => JSON.parse(report).results ?? [],
  );
  const patched = [...stdout.matchAll(/^policy \S+ applied to .*:\n([^]*?\n)\n---$/gm)].map(
    ([, text = ""]) => parse(text, { version: "1.1" }) as RawObject,
  );
  return objects.map(({ metadata }) => ({
    results: results.filter(({ resources }) => resources[0]?.uid === metadata?.uid),
    patched: patched.findLast((object) => object.metadata?.uid === metadata?.uid),
  }));
}

export const streamOf = (objects: object[]) => objects.map((object) => JSON.stringify(object)).join("\n---\n");

/** What `kyverno apply` prints. If KYVERNO_ANSWERS names a folder, that is kept there for the next run. */
export async function runApply(
  kyverno: string,
  policies: object[],
  objects: object[],
  switches: string[],
  flags: FlagFiles = {},
): Promise<{ stdout: string; stderr: string }> {
  const files = { ...flags, policies: streamOf(policies), "--resource": streamOf(objects) };
  const folder = process.env["KYVERNO_ANSWERS"];
  const kept =
    folder &&
    join(
      folder,
      createHash("sha256")
        .update(JSON.stringify([files, switches]))
        .digest("hex"),
    );
  if (kept && existsSync(kept)) return JSON.parse(readFileSync(kept, "utf8"));

  const home = mkdtempSync(join(tmpdir(), "gatehouse-kyverno-"));
  const args = Object.entries(files).flatMap(([flag, text], index) => {
    writeFileSync(join(home, `${index}.yaml`), text);
    return flag.startsWith("--") ? [flag, `${index}.yaml`] : [`${index}.yaml`];
  });
  // With this home it finds no kubeconfig and no credentials.
  const options = { cwd: home, env: { HOME: home, GOGC: "400" }, maxBuffer: 2 ** 28 };
  const output = await new Promise<{ stdout: string; stderr: string }>((resolve, reject) => {
    execFile(kyverno, ["apply", ...args, ...switches], options, (error, stdout, stderr) =>
      error && typeof error.code !== "number" ? reject(error) : resolve({ stdout, stderr }),
    );
  }).finally(() => rmSync(home, { recursive: true }));
  if (kept) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(kept, JSON.stringify(output));
  }
  return output;
}
