// Kyverno's CLI, and its public library of policies.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { enforcingPodSecurity } from "../../../test/policies/pod-security.ts";
import { locate, PROGRAMS } from "../../../test/programs/programs.ts";

export const KYVERNO = locate("kyverno", PROGRAMS.kyverno, process.env) ?? "kyverno";

/** Exits 2 if there is none. */
export function policyLibrary(): string {
  const folder = process.env["KYVERNO_POLICIES"];
  if (folder) return folder;
  console.error("This benchmark needs Kyverno's policies. Set KYVERNO_POLICIES: see docs/development.md.");
  process.exit(2);
}

/** Writes the baseline and restricted policies of one of the library's folders to a file, set to enforce. */
export async function writePodSecurity(folder: "pod-security" | "pod-security-vpol", dir: string): Promise<string> {
  const policies = (await enforcingPodSecurity(policyLibrary(), folder)).map((one) =>
    stringify(one, { version: "1.1" }),
  );
  const file = join(dir, `${folder}.yaml`);
  await writeFile(file, policies.join("---\n"));
  return file;
}
