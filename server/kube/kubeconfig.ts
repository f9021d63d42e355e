// The only eager import of client-node, which costs 84 MB. A pod never loads this file.
import { existsSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node";
import { didYouMean } from "../support/text.ts";
import type { Credentials } from "./credentials.ts";

export function readKubeconfig(files: string[], context: string | undefined): Credentials {
  const kubeConfig = merge(files);
  const wanted = context ?? kubeConfig.getCurrentContext();
  const known = kubeConfig.getContexts().map(({ name }) => name);
  if (!wanted || known.length === 0) throw new Error("it has no current context.");
  if (!known.includes(wanted)) throw new Error(`it has no context "${wanted}". ${didYouMean(wanted, known)}`);
  kubeConfig.setCurrentContext(wanted);

  const cluster = kubeConfig.getCurrentCluster();
  if (!cluster) throw new Error(`the cluster of context "${wanted}" is missing.`);
  return {
    server: cluster.server,
    kubeConfig,
    async identity() {
      const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
      await kubeConfig.applyToHTTPSOptions(options);
      const { ca, cert, key, headers } = options;
      return {
        headers,
        tls: { ca, cert, key, servername: cluster.tlsServerName, rejectUnauthorized: !cluster.skipTLSVerify },
      };
    },
  };
}

/** As kubectl merges them: missing files are skipped, and the first file to set something wins. */
function merge(files: string[]): KubeConfig {
  const parts = files.filter(existsSync).map((file) => {
    const part = new KubeConfig();
    part.loadFromFile(file);
    return part;
  });
  if (parts.length === 0) throw new Error("there is no such file.");
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? "",
  });
  return merged;
}
