import { expect } from "vitest";
import { kinds } from "../../server/kube/kinds.ts";
import { SYSTEM_NAMESPACE } from "../../test/names.ts";
import { client, inSystem, tryKubectl } from "./cluster.ts";

export type Component = "webhook" | "controller";

export function podsOf(component: Component) {
  const labelSelector = `app.kubernetes.io/component=${component}`;
  return client.list(kinds.Pod, { namespace: SYSTEM_NAMESPACE, labelSelector });
}

export async function podNames(component: Component): Promise<string[]> {
  return (await podsOf(component)).map((pod) => pod.metadata?.name ?? "");
}

/** Each pod as "ready", "terminating", "unready", or the reason that its container is not running. */
export async function podStates(component: Component): Promise<string[]> {
  const states = (await podsOf(component)).map(({ metadata, status }) => {
    const [container] = status?.containerStatuses ?? [];
    if (metadata?.deletionTimestamp) return "terminating";
    if (container?.ready) return "ready";
    return container?.state?.waiting?.reason ?? container?.state?.terminated?.reason ?? "unready";
  });
  return states.toSorted();
}

export async function restarts(): Promise<number> {
  const pods = await podsOf("webhook");
  return pods.reduce((sum, { status }) => sum + (status?.containerStatuses?.[0]?.restartCount ?? 0), 0);
}

export function rollout(component: Component) {
  return inSystem("rollout", "status", `deployment/gatehouse-${component}`, "--timeout=3m");
}

/** Waits until the old pods have gone too, since the end of a drain is where a write is most likely to be lost. */
export async function settled(replicas = 2): Promise<void> {
  await Promise.all([rollout("webhook"), rollout("controller")]);
  await expect.poll(() => podStates("webhook")).toEqual(Array(replicas).fill("ready"));
  await expect.poll(() => podStates("controller")).toEqual(["ready", "ready"]);
}

/** Runs in the pod, whose processes are its pause process, Gatehouse and this one. */
const SEND_SIGNAL = `
  const pid = fs.readdirSync("/proc").filter(Number).find((pid) =>
    fs.readFileSync("/proc/" + pid + "/cmdline", "utf8").split("\\0")[1] === "/app/dist/cli/main.js");
  console.log(Date.now());
  process.kill(Number(pid), process.argv[1]);`;

/** A container that dies takes the command that killed it along. */
const KILLED = 137;

/** Signals a pod's Gatehouse process, and returns the time at which it did. */
export async function signal(pod: string, name: NodeJS.Signals): Promise<number> {
  const { code, stdout, stderr } = await tryKubectl(
    "-n",
    SYSTEM_NAMESPACE,
    "exec",
    pod,
    "--",
    "node",
    "-e",
    SEND_SIGNAL,
    name,
  );
  expect([0, KILLED], stderr).toContain(code);
  return Number.parseInt(stdout);
}

export async function lease(): Promise<{ holderIdentity: string; renewTime: string }> {
  const path = `/apis/coordination.k8s.io/v1/namespaces/${SYSTEM_NAMESPACE}/leases/gatehouse-controller`;
  return (await client.call<{ spec: { holderIdentity: string; renewTime: string } }>({ path })).spec;
}

export async function leader(): Promise<string | undefined> {
  const { holderIdentity } = await lease();
  return (await podNames("controller")).find((name) => holderIdentity.startsWith(name));
}
