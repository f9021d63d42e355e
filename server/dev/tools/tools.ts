import { cacheDir, findProgram, foldersOnPath, installPrograms } from "./cache.ts";
import { condaSources } from "./conda.ts";

const KUBERNETES_MINOR = "1.34";
const TOOL_NAMES = ["etcd", "kube-apiserver", "kubectl"] as const;
const CONDA_PACKAGES = [`kubernetes-server=${KUBERNETES_MINOR}`, `kubernetes-client=${KUBERNETES_MINOR}`, "etcd"];
const ENVTEST_INDEX = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";

/** The absolute path of each program. */
export type Tools = Record<(typeof TOOL_NAMES)[number], string>;

export interface ToolOptions {
  env?: NodeJS.ProcessEnv;
  envtestIndex?: string;
  progress?: (message: string) => void;
}

/** Finds etcd, kube-apiserver and kubectl, and installs them into the user's cache if any is missing. */
export async function findTools(options: ToolOptions = {}): Promise<Tools> {
  const { env = process.env, envtestIndex = ENVTEST_INDEX, progress = () => {} } = options;
  const assets = env.KUBEBUILDER_ASSETS ? [env.KUBEBUILDER_ASSETS] : [];
  const cache = cacheDir(env, `kubernetes-${KUBERNETES_MINOR}`);

  const found = toolsIn([...assets, ...foldersOnPath(env)]) ?? toolsIn([cache]);
  if (found) return found;

  const { envtestSource } = await import("./envtest.ts");
  const sources = [...condaSources(CONDA_PACKAGES, env), envtestSource(envtestIndex, KUBERNETES_MINOR)];
  const failures = await installPrograms(TOOL_NAMES, sources, cache, progress);
  const installed = toolsIn([cache]);
  if (!installed) throw new Error(whatToInstall(failures));
  return installed;
}

function toolsIn(dirs: string[]): Tools | undefined {
  const [etcd, apiServer, kubectl] = TOOL_NAMES.map((name) => findProgram(name, dirs));
  if (!etcd || !apiServer || !kubectl) return undefined;
  return { etcd, "kube-apiserver": apiServer, kubectl };
}

function whatToInstall(failures: string[]): string {
  return [
    "etcd, kube-apiserver and kubectl are not all in KUBEBUILDER_ASSETS or on PATH, and could not be installed:",
    ...failures.map((failure) => `  ${failure}`),
    "Do one of these, then try again:",
    `  install micromamba, mamba or conda, which will fetch ${CONDA_PACKAGES.join(", ")} from conda-forge`,
    "  put the three programs in one folder and set KUBEBUILDER_ASSETS to it",
  ].join("\n");
}
