import { Console } from "node:console";
import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { vi } from "vitest";

/**
 * Runs the command line in this process, which has its code loaded already: a new one takes ten times as long.
 * It borrows the process's streams and folder, so run one at a time, and none that serves or starts workers.
 */
export async function gatehouseInProcess(args: string[], { cwd = ".", input = "" } = {}) {
  const [stdin, stdout, stderr] = [new PassThrough().end(input), new PassThrough(), new PassThrough()];
  const written = Promise.all([text(stdout), text(stderr)]);
  const before = { cwd: process.cwd(), argv: process.argv, console };
  let status: unknown;
  const borrowed = [
    vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as never),
    vi.spyOn(process, "stdout", "get").mockReturnValue(stdout as never),
    vi.spyOn(process, "stderr", "get").mockReturnValue(stderr as never),
    vi.spyOn(process, "exit").mockImplementation((code) => (status ??= code) as never),
  ];
  try {
    process.chdir(cwd);
    process.argv = [process.execPath, "gatehouse", ...args];
    globalThis.console = new Console(stdout, stderr);
    // A module runs once for each URL.
    await import(/* @vite-ignore */ `../server/cli/main.ts?run=${randomUUID()}`);
  } finally {
    for (const one of borrowed) one.mockRestore();
    process.chdir(before.cwd);
    process.argv = before.argv;
    globalThis.console = before.console;
    for (const stream of [stdout, stderr]) stream.end();
  }
  const [out, errors] = await written;
  return { status, stdout: out, stderr: errors };
}
