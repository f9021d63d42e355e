import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { DEFAULT_INSTALLATION } from "../../config/installation.ts";
import { KubeClient, pathOf } from "../../kube/client.ts";
import { fromToken } from "../../kube/credentials.ts";
import { kinds } from "../../kube/kinds.ts";
import { resource } from "../../kube/object.ts";
import { DAY, SECOND } from "../../support/time.ts";
import { newLog } from "../child.ts";
import { Lifetime } from "../lifetime.ts";
import { LOOPBACK, reservePort } from "../ports.ts";
import { kubeconfigFor, runKubectl, type Kubectl } from "../tools/kubectl.ts";
import { findTools, type Tools } from "../tools/tools.ts";
import { waitUntil } from "../wait.ts";
import { apiServerFlags, etcdFlags } from "./flags.ts";
import { PRIVATE_FILE, writeKeys } from "./keys.ts";
import { aggregateRoles } from "./role-aggregation.ts";
import { ServerProcess } from "./server-process.ts";

/** No kubelet renews these tokens, so they must outlast any session. */
const TOKEN_SECONDS = (365 * DAY) / SECOND;

const SERVICE_ACCOUNTS = resource("v1", "ServiceAccount");

export interface ControlPlaneOptions {
  /** Gets `kubeconfig`, `state/` and `logs/`. By default a temporary folder, which `stop` removes. */
  dir?: string;
  /** Makes etcd wait for the disk on each write, as it does in a cluster. */
  durable?: boolean;
  /** More flags for kube-apiserver, such as feature gates. */
  apiServerFlags?: string[];
  /** Abandons the start. */
  signal?: AbortSignal;
}

export interface ControlPlane {
  dir: string;
  url: string;
  etcdUrl: string;
  /** What the API server was started with, for starting another on the same etcd. */
  apiServerFlags: string[];
  /** For tests of faults. `restart` kills it, waits `downFor` milliseconds, and resolves once it is ready again. */
  apiServer: { pause: () => void; resume: () => void; restart: (downFor?: number) => Promise<void> };
  /** The same for etcd, which keeps its files in `data`. */
  etcd: Pick<ServerProcess, "signal" | "stop" | "start"> & { data: string };
  /** The API server's certificate. */
  caFile: string;
  /** An administrator's kubeconfig, client and kubectl. */
  kubeconfig: string;
  client: KubeClient;
  kubectl: Kubectl;
  tools: Tools;
  /** Credentials for a service account that exists, by default in gatehouse-system. */
  serviceAccount: (name: string, namespace?: string) => Promise<ServiceAccount>;
  /** Rejects if etcd or the API server ends before `stop`. */
  failed: Promise<never>;
  stop: () => Promise<void>;
}

export interface ServiceAccount {
  client: KubeClient;
  kubeconfig: string;
  /** What a pod would be given. A child with this environment uses its in-cluster credentials. */
  env: Record<string, string>;
}

/** Starts a real etcd and kube-apiserver on loopback, with nothing stored. No controller manager or kubelet runs. */
export function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  return Lifetime.start(options.signal, async (lifetime) => {
    const tools = await findTools();
    const dir = resolve(options.dir ?? (await temporaryDir(lifetime)));
    const state = join(dir, "state");
    await mkdir(state, { recursive: true });

    const { files, ca, adminToken } = await writeKeys(state);
    const ports = {
      etcd: await reservePort(lifetime.signal),
      etcdPeer: await reservePort(lifetime.signal),
      apiServer: await reservePort(lifetime.signal),
    };
    const url = `https://${LOOPBACK}:${ports.apiServer}`;

    const data = join(state, "etcd");
    await remove(data);
    lifetime.onStop(() => remove(data));
    function run(name: keyof Tools, args: string[]) {
      // An empty environment keeps ETCD_* settings and proxies out.
      const program = { name, command: tools[name], args, env: {}, log: newLog(dir, name) };
      const server = new ServerProcess(program, lifetime.signal);
      lifetime.onStop(() => server.stop());
      server.start();
      return server;
    }
    const flags = [...apiServerFlags(files, ports), ...(options.apiServerFlags ?? [])];
    const etcd = run("etcd", etcdFlags(data, ports, options.durable));
    const apiServer = run("kube-apiserver", flags);
    const failed = Promise.race([etcd.failed, apiServer.failed]);

    async function connectWith(token: string, kubeconfig: string) {
      await writeFile(kubeconfig, kubeconfigFor({ url, ca, token }), PRIVATE_FILE);
      const client = new KubeClient(fromToken(url, ca, token));
      lifetime.onStop(() => client.close());
      return { client, kubeconfig };
    }
    const admin = await connectWith(adminToken, join(dir, "kubeconfig"));
    const whenReady = () =>
      Promise.race([failed, waitUntil("the API server is ready", () => isReady(admin.client), lifetime.signal)]);
    await whenReady();
    await Promise.race([failed, aggregateRoles(admin.client, lifetime.signal)]);

    async function serviceAccount(name: string, namespace = DEFAULT_INSTALLATION.namespace) {
      const token = await requestToken(admin.client, namespace, name);
      const folder = join(state, "service-accounts", namespace, name);
      await mkdir(folder, { recursive: true });
      await writeFile(join(folder, "token"), token, PRIVATE_FILE);
      await writeFile(join(folder, "ca.crt"), ca);
      const env = {
        KUBERNETES_SERVICE_HOST: LOOPBACK,
        KUBERNETES_SERVICE_PORT: String(ports.apiServer),
        GATEHOUSE_SERVICE_ACCOUNT_DIR: folder,
        // The user's ~/.kube/config would win over the service account, and lead the child to the user's cluster.
        HOME: folder,
      };
      return { ...(await connectWith(token, join(folder, "kubeconfig"))), env };
    }

    const kubectl: Kubectl = (args, { input } = {}) =>
      runKubectl(tools.kubectl, { kubeconfig: admin.kubeconfig, home: state, args, input });
    return {
      ...admin,
      dir,
      url,
      etcdUrl: `http://${LOOPBACK}:${ports.etcd}`,
      apiServerFlags: flags,
      apiServer: {
        pause: () => apiServer.signal("SIGSTOP"),
        resume: () => apiServer.signal("SIGCONT"),
        restart: (downFor = 0) => apiServer.restart(downFor).then(whenReady),
      },
      etcd: Object.assign(etcd, { data }),
      caFile: files.certificate,
      kubectl,
      tools,
      serviceAccount,
      failed,
      stop: lifetime.stop,
    };
  });
}

/** The API server creates the default namespace on its own schedule, and may report ready first. */
async function isReady(client: KubeClient): Promise<boolean> {
  await client.call({ path: "/readyz" });
  return (await client.get(kinds.Namespace, { name: "default" })) !== undefined;
}

async function requestToken(client: KubeClient, namespace: string, name: string): Promise<string> {
  const { status } = await client.call<{ status: { token: string } }>({
    method: "POST",
    path: pathOf(SERVICE_ACCOUNTS, { namespace, name }, "token"),
    body: { spec: { expirationSeconds: TOKEN_SECONDS } },
  });
  return status.token;
}

async function temporaryDir(lifetime: Lifetime): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "gatehouse-"));
  lifetime.onStop(() => remove(dir));
  return dir;
}

const remove = (path: string) => rm(path, { recursive: true, force: true });
