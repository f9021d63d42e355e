export const finish = (report: string, passed: boolean) => finishWith(report, passed ? 0 : 1);

/** Prints a report and exits, since a user's rule may have left a timer or a socket open. */
export async function finishWith(report: string, code: number): Promise<never> {
  // A reader such as `head` may close the pipe early, which changes no verdict.
  await new Promise((resolve) => process.stdout.on("error", resolve).write(report, resolve));
  process.exit(code);
}
