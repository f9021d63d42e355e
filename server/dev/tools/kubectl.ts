import { execFile } from "node:child_process";
import { stringify } from "yaml";

export interface KubectlResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** Resolves whatever the exit code. */
export type Kubectl = (args: string[], options?: { input?: string }) => Promise<KubectlResult>;

interface KubectlCall {
  kubeconfig: string;
  /** kubectl keeps its cache and reads its preferences here, and not in the user's home. */
  home: string;
  args: string[];
  input?: string;
}

export function runKubectl(program: string, { kubeconfig, home, args, input }: KubectlCall): Promise<KubectlResult> {
  const env = { PATH: process.env.PATH, HOME: home, KUBECONFIG: kubeconfig };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { env, maxBuffer: Infinity }, (error, stdout, stderr) => {
      const code = error ? error.code : 0;
      if (typeof code === "number") resolve({ code, stdout, stderr });
      else reject(error);
    });
    // kubectl may exit without reading its input; its exit code says why.
    child.stdin?.on("error", () => {}).end(input);
  });
}

export function kubeconfigFor({ url, ca, token }: { url: string; ca: string; token: string }): string {
  const name = "gatehouse-dev";
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server: url, "certificate-authority-data": btoa(ca) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}
