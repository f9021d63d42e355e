import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { gatehouse, run } from "../../../test/run.ts";
import { scratchDir } from "../../../test/scratch.ts";
import { connect } from "../../kube/client.ts";
import { resource } from "../../kube/object.ts";
import { CLI } from "../supervisor/processes.ts";
import { startTraffic } from "../testing/traffic.ts";
import { kubeconfigFor } from "../tools/kubectl.ts";
import { findTools } from "../tools/tools.ts";

const MODULE = `
import { defineRule, resource } from "gatehouse";
import { FORBIDDEN } from "./words.ts";

export default defineRule({
  name: "words",
  match: [resource("v1", "ConfigMap")],
  lookups: [resource("v1", "Namespace", { clusterScoped: true })],
  probe: { object: { apiVersion: "v1", kind: "ConfigMap", data: { word: FORBIDDEN[0] ?? "none" } } },
  validate: ({ data }) =>
    FORBIDDEN.includes(data?.word) ? [{ code: "word", field: "data.word", message: "No.", remedy: "Drop it." }] : [],
});
`;
const words = (...list) => `export const FORBIDDEN = ${JSON.stringify(list)};\n`;

describe("a session of gatehouse dev", () => {
  // The space is there to catch missing quotes.
  const root = mkdtempSync(join(tmpdir(), "gatehouse dev-"));
  const [dir, home] = [join(root, "dev"), join(root, "home")];
  const usersKubeconfig = join(home, ".kube", "config");
  const save = (file, text) => writeFileSync(join(root, file), text);
  const ready = () => JSON.parse(readFileSync(join(dir, "ready.json"), "utf8"));
  const pids = () => ready().replicas.map(({ pid }) => pid);

  let dev, client, usersFile;
  let output = "";
  let callsToUsersCluster = 0;
  const usersCluster = createServer((socket) => {
    callsToUsersCluster++;
    socket.destroy();
  });

  /** What dev prints from now on, once it has printed this. */
  async function printed(ending: RegExp) {
    const from = output.length;
    await expect.poll(() => output.slice(from), { timeout: 110_000 }).toMatch(ending);
    return output.slice(from);
  }

  beforeAll(async () => {
    await once(usersCluster.listen(0, "127.0.0.1"), "listening");
    usersFile = kubeconfigFor({ url: `https://127.0.0.1:${usersCluster.address().port}`, ca: "", token: "mine" });
    mkdirSync(join(home, ".kube"), { recursive: true });
    writeFileSync(usersKubeconfig, usersFile);
    save("config.yaml", "modules: [rule.ts]\n");
    save("rule.ts", MODULE);
    save("words.ts", words("first"));

    const KUBEBUILDER_ASSETS = join((await findTools()).etcd, "..");
    const env = { PATH: process.env.PATH, HOME: home, KUBECONFIG: usersKubeconfig, KUBEBUILDER_ASSETS };
    // A process group of its own, as a terminal gives it.
    const flags = ["--dir", dir, "--config", join(root, "config.yaml"), "--crds", "examples/operator/crds"];
    dev = spawn(process.execPath, [CLI, "dev", ...flags], {
      env,
      detached: true,
    });
    for (const stream of [dev.stdout, dev.stderr]) stream.on("data", (text) => (output += text));
    await new Promise((resolve, reject) => {
      dev.stdout.on("data", () => output.includes("Ctrl-C") && resolve(undefined));
      dev.once("close", () => reject(new Error(output)));
    });
    client = await connect({ kubeconfig: ready().kubeconfig });
  });

  afterAll(async () => {
    dev?.kill("SIGKILL");
    await client?.close();
    usersCluster.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  test("writes a ready.json with which each replica can be reached and verified", async () => {
    const { caFile, serverName, replicas, controllers } = ready();
    expect(output).toContain("PASSED");
    expect(output).not.toContain("Warning");
    expect([replicas.length, controllers.length]).toEqual([2, 2]);
    for (const { port, metricsPort } of replicas) {
      const socket = connectTls({ host: "127.0.0.1", port, ca: readFileSync(caFile), servername: serverName });
      await once(socket, "secureConnect");
      socket.destroy();
      expect((await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).status).toBe(200);
    }
  });

  test("lets the gate's account send a module's probes, as a cluster's install does", async () => {
    const user = "system:serviceaccount:gatehouse-system:gatehouse-gate";
    const resourceAttributes = { namespace: "gatehouse-probe", verb: "create", resource: "configmaps" };
    const reviews = resource("authorization.k8s.io/v1", "SubjectAccessReview");
    expect((await client.create(reviews, { spec: { user, resourceAttributes } })).status.allowed).toBe(true);
  });

  test("serves the kinds of --crds", async () => {
    expect(await client.list(resource("example.com/v1", "Backup"))).toEqual([]);
  });

  test("prints lines that do what it says, pasted into a shell", async () => {
    const script = output.match(/^ {2}(export|kubectl) .*$/gm).join("\n");
    const env = { PATH: process.env.PATH, HOME: scratchDir() };
    const { stdout, stderr } = await run("sh", ["-c", script], { env });
    expect(stdout).toContain("httproute.gateway.networking.k8s.io/shop created");
    expect(stdout).toContain("ingress.networking.k8s.io/blog created");
    expect(stdout).toMatch(/team-a +shop +shop\.example\.com +True/);
    expect(stdout).toMatch(/team-b +blog +blog\.example\.com +True/);
    expect(stderr.trim().split("\n")).toEqual([
      expect.stringMatching(/takeover\.yaml.*This hostname is taken by another namespace/),
      expect.stringMatching(/^Warning: .* is stored as "blog\.example\.com"/),
    ]);
  });

  test("restarts a child that dies, and brings ready.json up to date", async () => {
    const [dead, other] = pids();
    process.kill(dead, "SIGKILL");
    await printed(/webhook-1 ended with SIGKILL and is being restarted/);
    await expect.poll(pids).not.toContain(dead);
    expect(pids()).toEqual([expect.any(Number), other]);
    expect(await gatehouse("gate", "--kubeconfig", ready().kubeconfig)).toMatchObject({ code: 0 });
  });

  test("refuses a second session in the same folder", async () => {
    const { code, stderr } = await gatehouse("dev", "--dir", dir);
    expect(stderr).toContain(`is running there, as process ${dev.pid}`);
    expect(code).toBe(2);
    expect(existsSync(join(dir, "ready.json"))).toBe(true);
  });

  const admits = (word) =>
    client
      .create(resource("v1", "ConfigMap"), { metadata: { namespace: "default", generateName: "w-" }, data: { word } })
      .then(
        () => true,
        (error) => (error.message.includes("[words/word]") ? false : Promise.reject(error)),
      );

  test.for([
    ["a misspelt field", "config.yaml", "modulse: [rule.ts]\n", /unknown field "modulse". Did you mean "modules"\?/],
    ["a missing module", "config.yaml", "modules: [rule.ts, later.ts]\n", /later\.ts: cannot load the module/],
    ["a syntax error", "later.ts", "\nexport default {{", /later\.ts:2: cannot load the module/],
  ])("prints the error of a save with %s, and leaves the old replicas serving", async ([, file, text, error]) => {
    const before = pids();
    save(file, text);
    expect(await printed(/Not reloaded|Reloaded/)).toMatch(error);
    expect(pids()).toEqual(before);
    expect(await admits("first")).toBe(false);
  });

  test("does not roll out a rule that misses its own probe", async () => {
    save("words.ts", words());
    await printed(/Not reloaded/);
    save("config.yaml", "modules: [rule.ts]\n");
    expect(await printed(/Not reloaded|Reloaded/)).toContain('rule "words" neither flagged nor changed its probe');
  });

  test("rolls out a saved import of a module, with no failed write", async () => {
    const before = pids();
    const traffic = await startTraffic(client, "reload");
    save("words.ts", words("second"));
    expect(await printed(/Not reloaded|Reloaded|gate failed/)).toMatch(/words\.ts changed[^]*PASSED[^]*Reloaded/);
    expect(await traffic.stop()).toEqual([]);
    expect([await admits("first"), await admits("second")]).toEqual([true, false]);
    expect(pids().filter((pid) => !before.includes(pid))).toHaveLength(2);
  });

  test("leaves no process and no ready.json after Ctrl-C", async () => {
    const processes = async () =>
      (await run("ps", ["-A", "-o", "pid=,ppid=,pgid=,stat="])).stdout
        .trim()
        .split("\n")
        .map((line) => line.trim().split(/\s+/));
    const groups = (await processes()).filter(([, parent]) => Number(parent) === dev.pid).map(([, , group]) => group);
    expect(groups).toHaveLength(6);

    process.kill(-dev.pid, "SIGINT");
    expect(await once(dev, "exit")).toEqual([0, null]);
    const left = async () =>
      (await processes()).filter(([, , group, state]) => groups.includes(group) && !state.startsWith("Z"));
    await expect.poll(left).toEqual([]);
    expect(existsSync(join(dir, "ready.json"))).toBe(false);
  });

  test("has not touched the user's kubeconfig, home or cluster", () => {
    expect(readFileSync(usersKubeconfig, "utf8")).toBe(usersFile);
    expect(readdirSync(home, { recursive: true })).toEqual([".kube", ".kube/config"]);
    expect(callsToUsersCluster).toBe(0);
  });
});

test("with policies on, it prints the lines of the README, and those refuse a Pod", { timeout: 120_000 }, async () => {
  const flags = ["--dir", scratchDir(), "--config", "examples/policies/config.yaml", "--replicas", "1"];
  const dev = spawn(process.execPath, [CLI, "dev", ...flags]);
  onTestFinished(async () => {
    if (dev.kill()) await once(dev, "close");
  });
  let output = "";
  dev.stdout.on("data", (text) => (output += text));
  await expect.poll(() => output, { timeout: 110_000 }).toContain("Ctrl-C");

  const [setUp, ...commands] = output.match(/(?<=^ {2})(export|kubectl) .*$/gm);
  expect(readFileSync("README.md", "utf8")).toContain(commands.map((line) => `$ ${line}\n`).join(""));
  const env = { PATH: process.env.PATH, HOME: scratchDir() };
  const { stderr } = await run("sh", ["-c", [setUp, ...commands].join("\n")], { env });
  expect(stderr).toMatch(/Give each image a tag other than latest.*\[disallow-latest\/tagged\]/);
});

test.for([
  [["--config", "no-such-config.yaml"], /no-such-config\.yaml: cannot read the Config/],
  [["--gateway-crds", "no-such-folder"], /cannot read Gateway API's CRDs from no-such-folder/],
  [["--crds", "no-such-folder"], /cannot read no-such-folder/],
  [["--crds", "examples/shop.yaml"], /shop\.yaml holds no CustomResourceDefinition/],
  [["--replica", "3"], /Did you mean --replicas\?/],
])("gatehouse dev %j exits 2 before it starts anything", async ([args, message]) => {
  const dir = join(scratchDir(), "dev");
  const { code, stderr } = await gatehouse("dev", "--dir", dir, ...args);
  expect(stderr).toMatch(message);
  expect(code).toBe(2);
  expect(existsSync(dir)).toBe(false);
});
