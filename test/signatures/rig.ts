// The real cosign and a real registry, on loopback. cosign's way out leads to a proxy that lets nothing through.
import { randomUUID, type KeyObject } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { program } from "../programs/programs.ts";
import { run } from "../run.ts";
import { serve } from "../serve.ts";
import { newKeys } from "./der.ts";
import { startRegistry } from "./registry.ts";
import { startSigstore, tokenFor } from "./sigstore.ts";

const [COSIGN, REGISTRY] = [program("cosign"), program("docker-registry")];
export const CAN_SIGN = Boolean(COSIGN && REGISTRY);

export const ALICE = "alice@example.com";

export interface Key {
  file: string;
  publicFile: string;
  pem: string;
}

export interface Signing {
  format?: "bundle" | "tag";
  /** Keyless without one. */
  key?: Key;
  subject?: string;
  claims?: object;
  /** Unless given, a keyless signature is logged and another is not. */
  logged?: boolean;
  stamped?: boolean;
  /** Makes it an attestation. */
  predicate?: [type: string, content: object];
  flags?: string[];
  env?: Record<string, string>;
}

export async function startRig() {
  const dir = mkdtempSync(join(tmpdir(), "gatehouse-signatures-"));
  const [registry, sigstore, wall] = await Promise.all([
    startRegistry(REGISTRY!, dir),
    startSigstore(),
    serve((_, response) => response.writeHead(404).end()),
  ]);
  function file(content: string): string {
    const path = join(dir, randomUUID());
    writeFileSync(path, content);
    return path;
  }
  const trustedRoot = file(sigstore.trustedRoot);
  const out = `http://${wall.host}`;
  const env = {
    HOME: dir,
    COSIGN_PASSWORD: "",
    HTTPS_PROXY: out,
    HTTP_PROXY: out,
    TUF_MIRROR: sigstore.url,
    SIGSTORE_CT_LOG_PUBLIC_KEY_FILE: file(sigstore.pems.ctlog),
    SIGSTORE_REKOR_PUBLIC_KEY: file(sigstore.pems.rekor),
  };
  const cosign = (args: string[], more = {}) => run(COSIGN!, args, { env: { ...env, ...more }, cwd: dir });

  async function demand(args: string[], more = {}): Promise<void> {
    const { code, stderr } = await cosign(args, more);
    if (code !== 0) throw new Error(`cosign ${args.join(" ")}: ${stderr}`);
  }

  async function newKey(privateKey: KeyObject = newKeys().privateKey): Promise<Key> {
    const prefix = join(dir, randomUUID());
    const pem = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
    await demand(["import-key-pair", "--key", file(pem), "--output-key-prefix", prefix]);
    return { file: `${prefix}.key`, publicFile: `${prefix}.pub`, pem: readFileSync(`${prefix}.pub`, "utf8") };
  }

  function sign({ pinned }: { pinned: string }, signing: Signing = {}): Promise<void> {
    const { format = "bundle", key, subject = ALICE, logged = !key, stamped = false, predicate, flags = [] } = signing;
    const services =
      format === "bundle"
        ? ["--trusted-root", trustedRoot, "--signing-config", file(sigstore.signingConfig({ logged, stamped }))]
        : [
            "--new-bundle-format=false",
            "--use-signing-config=false",
            `--tlog-upload=${logged}`,
            "--fulcio-url",
            sigstore.url,
            "--rekor-url",
            sigstore.url,
            ...(stamped ? ["--timestamp-server-url", `${sigstore.url}/timestamp`] : []),
          ];
    const signer = key ? ["--key", key.file] : ["--identity-token", file(tokenFor(subject, signing.claims))];
    const verb = predicate
      ? ["attest", "--type", predicate[0], "--predicate", file(JSON.stringify(predicate[1]))]
      : ["sign"];
    return demand([...verb, "--yes", ...signer, ...services, ...flags, pinned], signing.env);
  }

  return {
    registry,
    sigstore,
    dir,
    file,
    trustedRoot,
    env,
    cosign,
    newKey,
    sign,
    /** The hosts outside that cosign has tried to reach. */
    escapes: () => wall.requests.map(({ url }) => url),
    async signed(name: string, signing?: Signing) {
      const image = await registry.push(name);
      await sign(image, signing);
      return image;
    },
    async stop() {
      sigstore.stop();
      wall.stop();
      await registry.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
