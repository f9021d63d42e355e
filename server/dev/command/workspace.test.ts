import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/scratch.ts";
import { UsageError } from "../../support/errors.ts";
import { lockWorkspace } from "./workspace.ts";

test("refuses to overwrite a kubeconfig that it did not make", async () => {
  const dir = scratchDir();
  writeFileSync(join(dir, "kubeconfig"), "mine");
  await expect(lockWorkspace(dir)).rejects.toThrow(/would overwrite "kubeconfig".*--dir/);
});

test("takes back the folder of a run that crashed, without its ready.json and with the user's files", async () => {
  const dir = scratchDir();
  writeFileSync(join(dir, "notes.txt"), "mine");
  await lockWorkspace(dir);
  writeFileSync(join(dir, "ready.json"), "{}");

  await lockWorkspace(dir);
  expect(existsSync(join(dir, "ready.json"))).toBe(false);
  expect(readFileSync(join(dir, "notes.txt"), "utf8")).toBe("mine");
});

test("refuses a folder that another run is using", async () => {
  const dir = scratchDir();
  writeFileSync(join(dir, "gatehouse-dev.pid"), String(process.ppid));
  await expect(lockWorkspace(dir)).rejects.toThrow(`is running there, as process ${process.ppid}`);
});

test("calls a --dir that is a file a wrong call", async () => {
  const file = join(scratchDir(), "file");
  writeFileSync(file, "");
  await expect(lockWorkspace(file)).rejects.toThrow(UsageError);
});
