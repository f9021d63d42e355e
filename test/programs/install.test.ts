import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../scratch.ts";
import { installMissing } from "./install.ts";
import { locate } from "./programs.ts";

/** Its `tool` prints the package that was asked for. */
const MICROMAMBA = `
  until [ "$1" = --prefix ]; do shift; done
  mkdir -p "$2/bin" && printf '#!/bin/sh\\necho %s' "$5" >"$2/bin/tool" && chmod +x "$2/bin/tool"`;

/** A machine with only these scripts on PATH. */
function machine(scripts: Record<string, string>) {
  const env = { PATH: scratchDir(), XDG_CACHE_HOME: scratchDir() };
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(env.PATH, name), `#!/bin/sh\nPATH=/bin:/usr/bin\n${script}\n`, { mode: 0o755 });
  }
  const said = [];
  const install = (programs) => installMissing(programs, env, (message) => said.push(message));
  const outputOf = (from) => execFileSync(locate("tool", from, env), { encoding: "utf8" }).trim();
  return { said, install, outputOf };
}

test("a program is installed once, and again when its version changes", async () => {
  const { said, install, outputOf } = machine({ micromamba: MICROMAMBA });
  for (const conda of ["tool=1", "tool=1", "tool=2"]) {
    await install({ tool: { conda } });
    expect(outputOf({ conda })).toBe(conda);
  }
  expect(said).toHaveLength(2);
});

test("a program on PATH is not installed", async () => {
  const { said, install, outputOf } = machine({ micromamba: MICROMAMBA, tool: "echo own" });
  await install({ tool: { conda: "tool" } });
  expect([said, outputOf({ conda: "tool" })]).toEqual([[], "own"]);
});

test("a program that cannot be installed is named with the reason, and the next is still installed", async () => {
  const { said, install, outputOf } = machine({ micromamba: MICROMAMBA });
  await install({ absent: { conda: "absent" }, packaged: { debian: ["packaged"] }, tool: { conda: "tool" } });
  expect(said.filter((message) => message.startsWith("Cannot"))).toEqual([
    "Cannot install absent: conda-forge with micromamba: the download has no executable absent",
    "Cannot install packaged: it needs apt-get on PATH",
  ]);
  expect(outputOf({ conda: "tool" })).toBe("tool");
});
