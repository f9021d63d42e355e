import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findTools } from "../../server/dev/tools/tools.ts";
import { connect } from "../../server/kube/client.ts";
import type { KubeObject } from "../../server/kube/object.ts";
import { SYSTEM_NAMESPACE } from "../../test/names.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const kubeconfig = process.env.E2E_KUBECONFIG;
if (!kubeconfig) throw new Error("Start the suite with `npm run e2e`, which decides what cluster it may disrupt.");

const KUBECONFIG = `--kubeconfig=${kubeconfig}`;
const tools = await findTools();

export const client = await connect({ kubeconfig });

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

function run(program: string, args: string[], input = ""): Promise<Outcome> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: Infinity }, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
    );
    child.stdin?.end(input || undefined);
  });
}

function outputOf(command: string, { code, stdout, stderr }: Outcome): string {
  if (code !== 0) throw new Error(`${command} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

export const tryKubectl = (...args: string[]) => run(tools.kubectl, [KUBECONFIG, ...args]);

export async function kubectl(...args: string[]): Promise<string> {
  return outputOf(`kubectl ${args.join(" ")}`, await tryKubectl(...args));
}

export const inSystem = (...args: string[]) => kubectl("--namespace", SYSTEM_NAMESPACE, ...args);

export async function kubectlApply(items: KubeObject[]): Promise<void> {
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  outputOf("kubectl apply", await run(tools.kubectl, [KUBECONFIG, "apply", "--server-side", "-f", "-"], list));
}

const gateOf = (root: string, flags: string[]) =>
  run(process.execPath, [join(root, "dist/cli/main.js"), "gate", KUBECONFIG, ...flags]);

export const gate = (...flags: string[]) => gateOf(ROOT, flags);

/** `root` is that of the release whose gate runs. */
export async function passGate(root = ROOT): Promise<string> {
  return outputOf("gatehouse gate", await gateOf(root, ["--timeout", "3m"]));
}
