import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Agent, request } from "undici";
import { exitError, launch, newLog } from "../../../server/dev/child.ts";
import { LOOPBACK, reservePort } from "../../../server/dev/ports.ts";
import { CLI } from "../../../server/dev/supervisor/processes.ts";
import { waitUntil } from "../../../server/dev/wait.ts";
import { SERVER_NAME, WEBHOOK } from "../../../test/names.ts";
import { locate, PROGRAMS } from "../../../test/programs/programs.ts";
import { ROUTES_PATH } from "../../../test/review-fixtures.ts";
import { asRegistered } from "../../../test/tokens.ts";
import { SERVER_CORE } from "./machine.ts";
import { SHIPPED } from "./overlay.ts";
import type { Ground, Stage } from "./stage.ts";

export const OPA = locate("opa", PROGRAMS.opa, process.env) ?? "opa";

export interface Server {
  name: string;
  pid: number;
  /** Where to post an HTTPRoute's review. */
  url: string;
  readyUrl: string;
  /** Milliseconds from the start of the process. */
  readyAfter: number;
  stop(): Promise<void>;
}

interface Launch extends Pick<Server, "name" | "url" | "readyUrl"> {
  command: string[];
  env?: Record<string, string>;
  cores?: string;
}

export const rival = (file: string) => fileURLToPath(new URL(`../rivals/${file}`, import.meta.url));

/** `gatehouse serve` as it is shipped: the default Config and the overlay's environment, with metrics and logs. */
export async function startGatehouse(
  stage: Stage,
  prefix: string[] = [],
  flags: string[] = [],
  cli = CLI,
): Promise<Server> {
  const [port, metricsPort] = [await reservePort(), await reservePort()];
  return start(stage, {
    name: "Gatehouse",
    command: [
      ...prefix,
      process.execPath,
      cli,
      "serve",
      `--host=${LOOPBACK}`,
      `--port=${port}`,
      `--metrics-port=${metricsPort}`,
      ...flags,
    ],
    env: { ...SHIPPED.env, ...(await stage.serviceAccount(WEBHOOK)).env },
    url: `https://${LOOPBACK}:${port}${asRegistered(ROUTES_PATH)}?timeout=5s`,
    readyUrl: `http://${LOOPBACK}:${metricsPort}/readyz`,
  });
}

export async function startOpa(stage: Stage): Promise<Server> {
  const claims = stage.tenants.map(({ domain, namespace }) => [domain, { namespace, sharedWith: [] }]);
  await writeFile(join(stage.dir, "data.json"), JSON.stringify({ claims: Object.fromEntries(claims) }));
  return startOpaWith(stage, [rival("ownership.rego"), join(stage.dir, "data.json")]);
}

/** OPA at its best: its data in memory, and no log line for each request. */
export async function startOpaWith(stage: Ground, policy: string[]): Promise<Server> {
  const address = `${LOOPBACK}:${await reservePort()}`;
  const tls = [`--addr=${address}`, `--tls-cert-file=${stage.certFile}`, `--tls-private-key-file=${stage.keyFile}`];
  return start(stage, {
    name: "OPA",
    command: [OPA, "run", "--server", "--skip-version-check", "--log-level=error", ...tls, ...policy],
    url: `https://${address}/?timeout=5s`,
    readyUrl: `https://${address}/health`,
  });
}

export async function startBareFastify(stage: Ground, cores = SERVER_CORE): Promise<Server> {
  const port = await reservePort();
  return start(stage, {
    name: "bare fastify",
    command: [process.execPath, rival("bare-fastify.mjs"), `${port}`, stage.certFile, stage.keyFile],
    url: `https://${LOOPBACK}:${port}/?timeout=5s`,
    readyUrl: `https://${LOOPBACK}:${port}/health`,
    cores,
  });
}

export const trusting = ({ pem }: Ground) => new Agent({ connect: { ca: pem.ca, servername: SERVER_NAME } });

async function start(stage: Ground, { command, env, cores = SERVER_CORE, ...server }: Launch): Promise<Server> {
  const program = {
    name: server.name,
    command: "taskset",
    args: ["-c", cores, ...command],
    env: { PATH: process.env["PATH"], ...env },
    log: newLog(stage.dir, server.name),
  };
  const startedAt = performance.now();
  const child = launch(program);
  stage.lifetime.onStop(() => child.stop());

  const dispatcher = trusting(stage);
  const isReady = async () => {
    const { statusCode, body } = await request(server.readyUrl, { dispatcher });
    await body.dump();
    return statusCode === 200;
  };
  const ended = await Promise.race([waitUntil(`${server.name} is ready`, isReady), child.exited]);
  if (ended) throw exitError(program, ended);
  await dispatcher.close();
  return { ...server, pid: child.pid, readyAfter: performance.now() - startedAt, stop: () => child.stop() };
}
