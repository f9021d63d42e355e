import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UsageError } from "../../support/errors.ts";

/** Marks the folder as one that `gatehouse dev` has used, and holds its pid while it runs. */
const MARKER = "gatehouse-dev.pid";
const OUR_FILES = ["kubeconfig", "ready.json", "state", "logs"];

/** Takes a folder for this run, and returns the way to give it back. Other files in it are left alone. */
export async function lockWorkspace(dir: string): Promise<() => Promise<void>> {
  const marker = join(dir, MARKER);
  const ready = join(dir, "ready.json");
  const problem = existsSync(marker) ? await otherRun(marker) : foreignFile(dir);
  if (problem) throw new UsageError(`cannot use ${dir}: ${problem}, or choose another folder with --dir.`);

  try {
    await mkdir(dir, { recursive: true });
    await writeFile(marker, String(process.pid));
  } catch (error) {
    throw new UsageError(`cannot use ${dir}: ${messageOf(error)}. Choose another folder with --dir.`);
  }
  await rm(ready, { force: true });

  return async () => {
    await rm(ready, { force: true });
    if (existsSync(marker)) await writeFile(marker, "");
  };
}

function foreignFile(dir: string): string | undefined {
  const name = OUR_FILES.find((file) => existsSync(join(dir, file)));
  return name && `gatehouse dev would overwrite "${name}", which it did not make. Move that`;
}

async function otherRun(marker: string): Promise<string | undefined> {
  const pid = Number(await readFile(marker, "utf8"));
  if (pid > 0 && pid !== process.pid && isRunning(pid))
    return `gatehouse dev is running there, as process ${pid}. Stop it`;
  return undefined;
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
