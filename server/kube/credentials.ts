import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { messageOf, UsageError } from "../support/errors.ts";
import { MINUTE } from "../support/time.ts";
import type { Credentials } from "./identity.ts";

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
}

/** The kubelet replaces a token well before it expires, and client-go rereads it this often. */
export const IDENTITY_LIFETIME = MINUTE;

/** As kubectl chooses: from a kubeconfig, and from the pod's service account only if no kubeconfig has a context. */
export async function loadCredentials(flags: ClusterFlags, env = process.env): Promise<Credentials> {
  const files = kubeconfigFiles(flags, env);
  const isFound = files.some(existsSync);
  const credentials = isFound ? await fromKubeconfig(files, flags.context, env) : undefined;
  if (credentials) return credentials;

  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = env;
  if (!host || flags.kubeconfig || flags.context) {
    throw unusable(files, isFound ? "it has no current context." : "there is no such file.");
  }
  const folder = env["GATEHOUSE_SERVICE_ACCOUNT_DIR"] ?? "/var/run/secrets/kubernetes.io/serviceaccount";
  return fromServiceAccount(`https://${host.includes(":") ? `[${host}]` : host}:${port}`, folder);
}

function kubeconfigFiles({ kubeconfig }: ClusterFlags, env: NodeJS.ProcessEnv): string[] {
  if (kubeconfig) return [kubeconfig];
  if (env["KUBECONFIG"]) return env["KUBECONFIG"].split(delimiter).filter(Boolean);
  const home = env["HOME"] || env["USERPROFILE"];
  return home ? [join(home, ".kube", "config")] : [];
}

/** A pod reaches its own API server directly. A proxy in its environment is there for the world outside. */
export function fromServiceAccount(server: string, folder: string): Credentials {
  const read = (file: string) => readFile(join(folder, file), "utf8");
  return {
    server,
    async identity() {
      const [token, ca] = await Promise.all([read("token"), read("ca.crt")]);
      return { headers: { authorization: `Bearer ${token.trim()}` }, tls: { ca } };
    },
  };
}

export function fromToken(server: string, ca: string, token: string): Credentials {
  return { server, identity: async () => ({ headers: { authorization: `Bearer ${token}` }, tls: { ca } }) };
}

async function fromKubeconfig(files: string[], name: string | undefined, env: NodeJS.ProcessEnv) {
  try {
    const context = (await import("./kubeconfig-files.ts")).findContext(files, name);
    return context && (await import("./kubeconfig.ts")).fromContext(context, env);
  } catch (error) {
    throw unusable(files, messageOf(error));
  }
}

function unusable(files: string[], cause: string): UsageError {
  const remedy = "Name a kubeconfig with --kubeconfig or KUBECONFIG, and a context in it with --context.";
  return new UsageError(`cannot use ${files.join(delimiter) || "~/.kube/config"}: ${cause}\n${remedy}`);
}
