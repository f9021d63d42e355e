import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import type { Config } from "../config/schema.ts";
import type { System } from "../dev/system.ts";

const EXAMPLES = fileURLToPath(new URL("../../examples", import.meta.url));

/** What to type next. Every line can be pasted into a shell as it is. */
export function welcome({ dir, kubeconfig, tools }: System, config: Config): string {
  return `Gatehouse is ready. In another terminal, in this folder, try:

  export KUBECONFIG=${quoted(kubeconfig)} PATH=${quoted(dirname(tools.kubectl))}:"$PATH"

${tourFor(config)}Logs are in ${join(dir, "logs")}. Ctrl-C stops everything.`;
}

function tourFor({ policies, domains }: Config): string {
  const apply = (file: string) => `kubectl apply -f ${quoted(relative(".", join(EXAMPLES, file)))}`;
  if (policies.enabled && policies.mode === "enforce") {
    return `  ${apply("policies/disallow-latest.yaml")}
  kubectl wait --for=condition=Ready clusterpolicy/disallow-latest
  kubectl run web --image nginx:latest

The policy is in force once it is Ready, and it refuses the Pod.
`;
  }
  if (!domains.enabled) return "";
  return `  ${apply("shop.yaml")}
  ${apply("takeover.yaml")}
  ${apply("blog.yaml")}
  kubectl get domains --all-namespaces

The first gives team-a a Domain and a route. The second is refused: team-b routes team-a's hostname.
The third has its domain name tidied. `;
}

function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
