import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { EnvHttpProxyAgent, fetch } from "undici";
import { parse } from "yaml";
import { z } from "zod";
import { messageOf } from "../../support/errors.ts";
import { DOWNLOAD_TIMEOUT, type Source } from "./cache.ts";

export function envtestSource(indexUrl: string, minor: string): Source {
  return {
    name: "the envtest archive of kubernetes-sigs/controller-tools",
    async fetchInto(dir) {
      const { hash, selfLink } = newestArchive((await download(indexUrl)).toString(), minor);
      const archive = await download(selfLink);
      if (createHash("sha512").update(archive).digest("hex") !== hash) {
        throw new Error(`${selfLink} does not have the SHA-512 checksum that the index gives for it`);
      }
      await writeFile(join(dir, "envtest.tar.gz"), archive);
      await promisify(execFile)("tar", ["-xzf", "envtest.tar.gz"], { cwd: dir });
      return join(dir, "controller-tools", "envtest");
    },
  };
}

const EnvtestIndex = z.object({
  releases: z.record(z.string(), z.record(z.string(), z.object({ hash: z.string(), selfLink: z.string() }))),
});

function newestArchive(index: string, minor: string) {
  const platform = `${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const { releases } = EnvtestIndex.parse(parse(index));
  const [archive] = Object.keys(releases)
    .filter((version) => version.startsWith(`v${minor}.`) && !version.includes("-"))
    .toSorted((a, b) => b.localeCompare(a, "en", { numeric: true }))
    .flatMap((version) => releases[version]?.[`envtest-${version}-${platform}.tar.gz`] ?? []);
  if (!archive) throw new Error(`the index lists no Kubernetes ${minor} for ${platform}`);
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
