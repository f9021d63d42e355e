import { accessSync, constants } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { messageOf } from "../../support/errors.ts";
import { CONDA_PACKAGES, condaSource, ENVTEST_INDEX, envtestSource, KUBERNETES_MINOR } from "./sources.ts";
import type { ToolSource } from "./sources.ts";

const TOOL_NAMES = ["etcd", "kube-apiserver", "kubectl"] as const;
const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];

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
  const path = (env.PATH ?? "").split(delimiter).filter(Boolean);
  const assets = env.KUBEBUILDER_ASSETS ? [env.KUBEBUILDER_ASSETS] : [];
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gatehouse", `kubernetes-${KUBERNETES_MINOR}`);

  const found = toolsIn([...assets, ...path]) ?? toolsIn([cache]);
  if (found) return found;

  const condaClients = CONDA_CLIENTS.flatMap((name) => findProgram(name, path) ?? []);
  const sources = [...condaClients.map((client) => condaSource(client, env)), envtestSource(envtestIndex)];
  const failures = [];
  for (const source of sources) {
    progress(`Installing etcd, kube-apiserver and kubectl from ${source.name} into ${cache}`);
    try {
      return await install(source, cache);
    } catch (error) {
      failures.push(`${source.name}: ${messageOf(error)}`);
    }
  }
  throw new Error(whatToInstall(failures));
}

/** Each program enters the cache by one rename, so processes that install at the same time need no lock. */
async function install(source: ToolSource, cache: string): Promise<Tools> {
  await mkdir(cache, { recursive: true });
  const staging = await mkdtemp(join(cache, "staging-"));
  try {
    const fetched = await source.fetchInto(staging);
    for (const name of TOOL_NAMES) await rename(join(fetched, name), join(cache, name));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  const tools = toolsIn([cache]);
  if (!tools) throw new Error(`the programs in ${cache} are not executable`);
  return tools;
}

function toolsIn(dirs: string[]): Tools | undefined {
  const [etcd, apiServer, kubectl] = TOOL_NAMES.map((name) => findProgram(name, dirs));
  if (!etcd || !apiServer || !kubectl) return undefined;
  return { etcd, "kube-apiserver": apiServer, kubectl };
}

function findProgram(name: string, dirs: string[]): string | undefined {
  return dirs.map((dir) => resolve(dir, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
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
