// The verifier of a command on a user's own machine.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/schema.ts";
import { jsonIn } from "../../support/json.ts";
import type { ImageReader } from "./images.ts";
import { Memory } from "./record/memory.ts";
import type { Get } from "./secrets.ts";
import { Verifier } from "./verifier.ts";

/** It has the logins that `docker login` has written to its file. */
export async function localVerifier(config: Config, get: Get): Promise<Verifier> {
  const file = join(process.env["DOCKER_CONFIG"] ?? join(homedir(), ".docker"), "config.json");
  const dockerConfig = jsonIn(await readFile(file).catch(() => ""));
  return new Verifier({ config, get, dockerConfig }, new Memory(config.signatures.verifiedFor));
}

/** For `gatehouse test`, which has no cluster, and so no Secrets. */
export async function readersForTests(config: Config): Promise<() => ImageReader> {
  const verifier = await localVerifier(config, async () => undefined);
  return () => verifier.readerFor({ namespace: "", warn() {} });
}
