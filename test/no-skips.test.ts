import { expect, test } from "vitest";
import { ROOT } from "./helm/render.ts";
import { run } from "./run.ts";

test("with CI set, a skipped test fails the run and is named", async () => {
  const args = ["run", "test/no-skips.test.ts", "--testNamePattern", "no test has this name"];
  const options = { cwd: ROOT, env: { ...process.env, CI: "true" } };
  expect(await run("node_modules/.bin/vitest", args, options)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no test may be skipped.*\n {2}test\/no-skips\.test\.ts > /),
  });
});
