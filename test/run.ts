import { execFile, type ExecFileOptions } from "node:child_process";
import { CLI } from "../server/dev/supervisor/processes.ts";

/** Runs a program to its end, and resolves whatever its exit code. */
export function run(program: string, args: string[], options: ExecFileOptions = {}) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(program, args, { ...options, encoding: "utf8" }, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
  });
}

export const gatehouse = (...args: string[]) => run(process.execPath, [CLI, ...args]);
