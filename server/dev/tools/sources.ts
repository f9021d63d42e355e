import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { EnvHttpProxyAgent, fetch } from "undici";
import { parse } from "yaml";
import { z } from "zod";
import { messageOf } from "../../support/errors.ts";
import { MINUTE } from "../../support/time.ts";

export const KUBERNETES_MINOR = "1.34";
export const CONDA_PACKAGES = [
  `kubernetes-server=${KUBERNETES_MINOR}`,
  `kubernetes-client=${KUBERNETES_MINOR}`,
  "etcd",
];
export const ENVTEST_INDEX =
  "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";

/** Enough for about 200 MB of packages at 3 Mbit/s. */
const DOWNLOAD_TIMEOUT = 10 * MINUTE;

export interface ToolSource {
  name: string;
  /** Downloads into an empty folder, and returns the folder below it that holds the programs. */
  fetchInto(dir: string): Promise<string>;
}

const run = promisify(execFile);

export function condaSource(client: string, env: NodeJS.ProcessEnv): ToolSource {
  return {
    name: `conda-forge with ${basename(client)}`,
    async fetchInto(dir) {
      const prefix = join(dir, "prefix");
      const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel=conda-forge"];
      await run(client, [...args, ...CONDA_PACKAGES], { env, timeout: DOWNLOAD_TIMEOUT });
      return join(prefix, "bin");
    },
  };
}

export function envtestSource(indexUrl: string): ToolSource {
  return {
    name: "the envtest archive of kubernetes-sigs/controller-tools",
    async fetchInto(dir) {
      const { hash, selfLink } = newestArchive((await download(indexUrl)).toString());
      const archive = await download(selfLink);
      if (createHash("sha512").update(archive).digest("hex") !== hash) {
        throw new Error(`${selfLink} does not have the SHA-512 checksum that the index gives for it`);
      }
      await writeFile(join(dir, "envtest.tar.gz"), archive);
      await run("tar", ["-xzf", "envtest.tar.gz"], { cwd: dir });
      return join(dir, "controller-tools", "envtest");
    },
  };
}

const EnvtestIndex = z.object({
  releases: z.record(z.string(), z.record(z.string(), z.object({ hash: z.string(), selfLink: z.string() }))),
});

function newestArchive(index: string) {
  const platform = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const { releases } = EnvtestIndex.parse(parse(index));
  const [archive] = Object.keys(releases)
    .filter((version) => version.startsWith(`v${KUBERNETES_MINOR}.`) && !version.includes("-"))
    .toSorted((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .flatMap((version) => releases[version]?.[`envtest-${version}-${platform}.tar.gz`] ?? []);
  if (!archive) throw new Error(`the index lists no Kubernetes ${KUBERNETES_MINOR} for ${platform}`);
  return archive;
}

async function download(url: string): Promise<Buffer> {
  const dispatcher = new EnvHttpProxyAgent();
  try {
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT) });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    // fetch says only "fetch failed", and keeps the reason in `cause`.
    const reason = messageOf((error instanceof Error && error.cause) || error);
    throw new Error(`cannot download ${url}: ${reason}`, { cause: error });
  } finally {
    await dispatcher.destroy();
  }
}
