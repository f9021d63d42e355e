import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { PortForward } from "@kubernetes/client-node";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { startFaultyProxy } from "../../test/faulty-proxy.ts";
import { gatehouse, run } from "../../test/run.ts";
import { scratchDir } from "../../test/scratch.ts";
import { recordEvent } from "../controller/events.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { CLI } from "../dev/supervisor/processes.ts";
import { TLS_ROUTES } from "../features/hostnames/model/resources.ts";
import { addressOf } from "../probe/connection.ts";
import { UsageError } from "../support/errors.ts";
import { KubeClient } from "./client.ts";
import { fromToken, IDENTITY_LIFETIME, loadCredentials } from "./credentials.ts";
import { kinds } from "./kinds.ts";
import { resource } from "./object.ts";
import { HAS_IPV6 } from "./testing/ipv6.ts";
import { startTunnel } from "./testing/tunnel.ts";

const CONFIG_MAPS = resource("v1", "ConfigMap");
const SERVICE_ACCOUNTS = resource("v1", "ServiceAccount");
const ref = (name) => ({ namespace: "default", name });

let plane, client, ca;
const tokens = {};

beforeAll(async () => {
  plane = await startControlPlane();
  client = plane.client;
  ca = readFileSync(plane.caFile, "utf8");
  for (const name of ["first", "second"]) {
    await client.create(SERVICE_ACCOUNTS, { metadata: ref(name) });
    const { kubeconfig } = await plane.serviceAccount(name, "default");
    tokens[name] = parse(readFileSync(kubeconfig, "utf8")).users[0].user.token;
  }
});
afterAll(() => plane?.stop());

function clientFor(credentials) {
  const made = new KubeClient(credentials);
  onTestFinished(() => made.close());
  return made;
}

/** The name of the service account that the API server takes the client for. */
async function whoIs(caller) {
  const review = await caller.create(resource("authentication.k8s.io/v1", "SelfSubjectReview"), {});
  return review.status.userInfo.username.split(":").at(-1);
}

describe("the client", () => {
  test("keeps the fields that typed models drop", async () => {
    const spec = { podSelector: {}, ingress: [{ from: [{ podSelector: {} }] }], policyTypes: ["Ingress"] };
    const policy = await client.create(resource("networking.k8s.io/v1", "NetworkPolicy"), {
      metadata: ref("raw"),
      spec,
    });
    expect(policy.spec).toEqual(spec);

    await client.create(CONFIG_MAPS, { metadata: ref("raw"), data: JSON.parse('{"__proto__": "kept"}') });
    expect(Object.entries((await client.get(CONFIG_MAPS, ref("raw"))).data)).toEqual([["__proto__", "kept"]]);
  });

  test("reads a missing object as undefined, and a name as nothing but a name", async () => {
    expect(await client.get(CONFIG_MAPS, ref("missing"))).toBeUndefined();
    expect(await client.get(CONFIG_MAPS, ref(""))).toBeUndefined();
    expect(await client.get(CONFIG_MAPS, ref("raw?pretty=true"))).toBeUndefined();
    await client.delete(CONFIG_MAPS, ref("missing"));
  });

  test("replaces, applies and deletes only at the version that was read", async () => {
    const read = await client.create(CONFIG_MAPS, { metadata: ref("guarded") });
    const current = await client.patch(CONFIG_MAPS, ref("guarded"), "merge", { data: { by: "another" } });
    const stale = { ...ref("guarded"), resourceVersion: read.metadata.resourceVersion };
    const conflict = { name: "ApiError", status: 409, reason: "Conflict" };
    await expect(client.replace(CONFIG_MAPS, read)).rejects.toMatchObject(conflict);
    await expect(client.apply(CONFIG_MAPS, { metadata: stale, data: {} }, "test")).rejects.toMatchObject(conflict);
    await expect(client.delete(CONFIG_MAPS, stale)).rejects.toMatchObject(conflict);

    await client.delete(CONFIG_MAPS, current.metadata);
    expect(await client.get(CONFIG_MAPS, ref("guarded"))).toBeUndefined();
  });

  test("lists by selector, and gives the items their kind", async () => {
    await client.create(CONFIG_MAPS, { metadata: { ...ref("listed"), labels: { pick: "me" } } });
    expect(await client.list(CONFIG_MAPS, { labelSelector: "pick in (me)" })).toMatchObject([
      { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "listed" } },
    ]);
  });

  test("lists in pages of the size given, each of which says how many items are left", async () => {
    const pages = [];
    for await (const { items, remaining } of client.pages(SERVICE_ACCOUNTS, { namespace: "default", pageSize: 1 })) {
      pages.push([items.length, remaining]);
    }
    expect(pages).toEqual([
      [1, 1],
      [1, 0],
    ]);
  });

  test("passes on warnings with their quotes", async () => {
    const body = { metadata: { name: "warned" }, größe: true };
    const { warnings } = await client.send({ method: "POST", path: "/api/v1/namespaces/default/configmaps", body });
    expect(warnings).toEqual(['unknown field "größe"']);
  });

  test("finds the first version that is served", async () => {
    const versions = ["v9", "v2", "v1"];
    const scalers = { ...resource("autoscaling/v1", "HorizontalPodAutoscaler"), versions };
    expect(await client.served(scalers)).toMatchObject({ versions: ["v2"] });
    expect(await client.served(TLS_ROUTES)).toBeUndefined();
  });

  test("records one Event for two leaders", async () => {
    const object = await client.create(CONFIG_MAPS, { metadata: ref("noted") });
    const record = () => recordEvent(client, object, { type: "Normal", reason: "Noted", message: "It happened." });
    await Promise.all([record(), record()]);
    expect(await client.list(kinds.Event, { fieldSelector: "reason=Noted" })).toHaveLength(1);
  });

  test("does not trust a server that its CA did not sign", async () => {
    const caller = clientFor(fromToken(plane.url, undefined, tokens.first));
    await expect(whoIs(caller)).rejects.toThrow(/self.signed certificate/);
  });
});

describe("a call that is answered with 429", () => {
  /** Throttles the first so many calls. */
  async function throttled(count, headers) {
    const proxy = await startFaultyProxy(client);
    proxy.intercept = (_, response) => proxy.calls.length <= count && response.writeHead(429, headers).end("Too many");
    return proxy;
  }

  test("is sent again after Retry-After", async () => {
    const proxy = await throttled(1, { "retry-after": "1" });
    const start = performance.now();
    expect(await proxy.client.get(SERVICE_ACCOUNTS, ref("first"))).toMatchObject({ metadata: ref("first") });
    expect(performance.now() - start).toBeGreaterThan(990);
    expect(proxy.calls).toHaveLength(2);
  });

  test.for([
    ["ten retries", { "retry-after": "0" }, 11],
    ["no Retry-After", {}, 1],
    ["a wait that outlasts the call", { "retry-after": "3600" }, 1],
  ])("fails after %s", async ([, headers, calls]) => {
    const proxy = await throttled(Infinity, headers);
    await expect(proxy.client.list(CONFIG_MAPS)).rejects.toMatchObject({ status: 429 });
    expect(proxy.calls).toHaveLength(calls);
  });
});

test.skipIf(!HAS_IPV6)("a replica listens on IPv6 and IPv4 unless it is told otherwise", async () => {
  const args = [CLI, "serve", "--kubeconfig", plane.kubeconfig, "--port=0", "--metrics-port=0"];
  const replica = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void replica.kill("SIGKILL"));
  let listening;
  for await (const line of createInterface(replica.stdout)) if ((listening = JSON.parse(line)).metricsPort) break;
  for (const host of ["::1", "127.0.0.1"]) {
    const socket = connect(listening.port, host);
    await once(socket, "connect");
    socket.destroy();
    expect((await fetch(`http://${addressOf({ host, port: listening.metricsPort })}/livez`)).status).toBe(200);
  }
});

describe("in a pod", () => {
  async function pod(token) {
    const dir = scratchDir();
    const mount = (text) => writeFileSync(join(dir, "token"), `${text}\n`);
    mount(token);
    writeFileSync(join(dir, "ca.crt"), ca);
    const { hostname, port } = new URL(plane.url);
    const env = {
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      GATEHOUSE_SERVICE_ACCOUNT_DIR: dir,
    };
    return { caller: clientFor(await loadCredentials({}, env)), mount };
  }

  test("a replaced token is in use within a minute", async () => {
    const { caller, mount } = await pod(tokens.first);
    expect(await whoIs(caller)).toBe("first");
    mount(tokens.second);
    expect(await whoIs(caller)).toBe("first");

    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + IDENTITY_LIFETIME);
    onTestFinished(() => clock.mockRestore());
    expect(await whoIs(caller)).toBe("second");
  });

  test("a token that is refused is read again at once, and the call goes through", async () => {
    const { caller, mount } = await pod("expired");
    await expect(whoIs(caller)).rejects.toMatchObject({ status: 401 });
    mount(tokens.first);
    expect(await whoIs(caller)).toBe("first");
  });

  test("an IPv6 address of the API server gets its brackets", async () => {
    expect((await loadCredentials({}, { KUBERNETES_SERVICE_HOST: "2001:db8::1" })).server).toBe(
      "https://[2001:db8::1]:443",
    );
  });
});

describe("a kubeconfig", () => {
  /** Writes one with a context for each user, the first of them current. */
  function kubeconfig(users, { dir = scratchDir(), cluster = {}, edit = (text) => text } = {}) {
    writeFileSync(join(dir, "ca.crt"), ca);
    const names = Object.keys(users);
    const content = {
      clusters: [{ name: "local", cluster: { server: plane.url, "certificate-authority": "ca.crt", ...cluster } }],
      users: names.map((name) => ({ name, user: users[name] })),
      contexts: names.map((name) => ({ name, context: { cluster: "local", user: name } })),
      "current-context": names[0],
    };
    writeFileSync(join(dir, "config"), edit(stringify({ apiVersion: "v1", kind: "Config", ...content })));
    return join(dir, "config");
  }
  const userOf = async (flags, env = {}) => whoIs(clientFor(await loadCredentials(flags, env)));
  const as = (name) => ({ [name]: { token: tokens[name] } });

  function plugin(script) {
    const dir = scratchDir();
    mkdirSync(join(dir, "bin"));
    writeFileSync(join(dir, "bin", "plugin"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: join(dir, "bin", "plugin") };
    return { dir, exec };
  }
  const PRINT_TOKEN = `printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s","expirationTimestamp":"2999-01-01T00:00:00Z"}}'`;

  test("is chosen by --kubeconfig before KUBECONFIG, and by KUBECONFIG before the pod's account", async () => {
    const env = {
      KUBECONFIG: kubeconfig(as("second")),
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: "1",
    };
    expect(await userOf({ kubeconfig: kubeconfig(as("first")) }, env)).toBe("first");
    expect(await userOf({}, env)).toBe("second");
  });

  test("is merged from a list as kubectl does it, and --context chooses from all of it", async () => {
    const files = [join(scratchDir(), "missing"), kubeconfig(as("first")), kubeconfig({ ...as("second"), first: {} })];
    const env = { KUBECONFIG: files.join(delimiter) };
    expect([await userOf({}, env), await userOf({ context: "second" }, env)]).toEqual(["first", "second"]);
  });

  test("may have a byte-order mark and CRLF", async () => {
    const edit = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    expect(await userOf({ kubeconfig: kubeconfig(as("first"), { edit }) })).toBe("first");
  });

  test("may name a token file", async () => {
    const dir = scratchDir();
    writeFileSync(join(dir, "token"), `${tokens.second}\n`);
    expect(await userOf({ kubeconfig: kubeconfig({ user: { tokenFile: "token" } }, { dir }) })).toBe("second");
  });

  test("may name an exec plugin, which runs once for many calls, with its arguments and environment", async () => {
    const { dir, exec } = plugin(`echo run >> "$1"; ${PRINT_TOKEN} "$TOKEN"`);
    const user = { exec: { ...exec, args: [join(dir, "runs")], env: [{ name: "TOKEN", value: tokens.second }] } };
    const caller = clientFor(await loadCredentials({ kubeconfig: kubeconfig({ user }) }, {}));
    expect(await Promise.all([whoIs(caller), whoIs(caller)])).toEqual(["second", "second"]);
    expect(readFileSync(join(dir, "runs"), "utf8")).toBe("run\n");
  });

  test("may name an exec plugin by a path from its own folder", async () => {
    const { dir, exec } = plugin(`${PRINT_TOKEN} ${tokens.first}`);
    const file = kubeconfig({ user: { exec: { ...exec, command: "./bin/plugin" } } }, { dir });
    expect(await userOf({ kubeconfig: file })).toBe("first");
  });

  test("whose exec plugin fails gives the plugin's words", async () => {
    const { exec } = plugin("echo 'log in first' >&2; exit 1");
    await expect(userOf({ kubeconfig: kubeconfig({ user: { exec } }) })).rejects.toThrow("log in first");
  });

  const kubectl = (file, args, env = {}) =>
    run(plane.tools.kubectl, ["--kubeconfig", file, ...args], {
      env: { PATH: process.env.PATH, HOME: scratchDir(), ...env },
    });

  const WHOAMI = ["auth", "whoami", "-o=jsonpath={.status.userInfo.username}"];

  /** Whom the API server takes kubectl for, and then this client. One that fails is nobody. */
  async function bothUsers(env) {
    const { stdout } = await run(plane.tools.kubectl, WHOAMI, { env: { HOME: scratchDir(), ...env } });
    return [stdout.split(":").at(-1) || "nobody", await userOf({}, env).catch(() => "nobody")];
  }

  function fileWith(text) {
    const file = join(scratchDir(), "config");
    writeFileSync(file, text);
    return file;
  }
  const adding = (list, item) => ({ edit: (text) => text.replace(`${list}:\n`, `${list}:\n  - ${item}\n`) });

  test.for([
    ["an unrelated context with no cluster", adding("contexts", "{ name: other, context: {} }"), "first"],
    ["an unrelated cluster with no server", adding("clusters", "{ name: other }"), "first"],
    ["an unrelated user with no name", adding("users", "{ user: { tokenFile: missing } }"), "first"],
    ["a key that is written twice", { edit: (text) => `current-context: other\n${text}` }, "first"],
    ["two users of one name", adding("users", "{ name: first, user: { token: other } }"), "nobody"],
    ["a CA that it says to ignore", { cluster: { "insecure-skip-tls-verify": true } }, "nobody"],
  ])("with %s is read as kubectl reads it", async ([, options, user]) => {
    expect(await bothUsers({ KUBECONFIG: kubeconfig(as("first"), options) })).toEqual([user, user]);
  });

  test("may follow files in KUBECONFIG that hold nothing, as with kubectl", async () => {
    const files = [...["", "# None yet.\n", "clusters: null\n"].map(fileWith), kubeconfig(as("first"))];
    expect(await bothUsers({ KUBECONFIG: files.join(delimiter) })).toEqual(["first", "first"]);
  });

  test("in the home folder wins over the pod's account, as with kubectl, unless it has no context", async () => {
    const HOME = scratchDir();
    const dir = join(HOME, ".kube");
    mkdirSync(dir);
    const env = { ...(await plane.serviceAccount("second", "default")).env, HOME };
    kubeconfig(as("first"), { dir });
    expect(await bothUsers(env)).toEqual(["first", "first"]);
    kubeconfig({}, { dir });
    expect(await userOf({}, env)).toBe("second");
  });

  test.for(["http://", ""])("sends no credential to the server %jHOST, as kubectl sends none", async (scheme) => {
    const received = [];
    const server = createServer(({ headers }, response) => {
      received.push(headers.authorization);
      response.end("ok");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const address = `${scheme}127.0.0.1:${server.address().port}`;
    const cluster = { server: address, "certificate-authority": undefined, "insecure-skip-tls-verify": true };
    const { exec } = plugin(`${PRINT_TOKEN} secret`);

    for (const user of [{ token: "secret" }, { exec: { ...exec, interactiveMode: "Never" } }]) {
      const file = kubeconfig({ user }, { cluster });
      expect(await kubectl(file, ["get", "--raw", "/version"])).toMatchObject({ stdout: "ok" });
      expect(await clientFor(await loadCredentials({ kubeconfig: file }, {})).call({ path: "/version" })).toBe("ok");
    }
    expect(new Set(received)).toEqual(new Set([undefined]));
  });

  test("may name the address of `kubectl proxy`, which port-forwarding takes too", async () => {
    const args = ["--kubeconfig", kubeconfig(as("second")), "proxy", "--port=0"];
    const proxy = spawn(plane.tools.kubectl, args, { env: { HOME: scratchDir() } });
    onTestFinished(() => void proxy.kill());
    const [line] = await once(createInterface(proxy.stdout), "line");
    const cluster = { server: `http://${line.split(" ").at(-1)}`, "certificate-authority": undefined };
    const KUBECONFIG = kubeconfig({ user: {} }, { cluster });
    expect(await bothUsers({ KUBECONFIG })).toEqual(["second", "second"]);

    const { kubeConfig } = await loadCredentials({}, { KUBECONFIG });
    const forwarding = new PortForward(kubeConfig).portForward("default", "web", [80], null, null, null);
    await expect(forwarding).rejects.toMatchObject({ message: expect.stringContaining("403") });
  });

  test("that is not YAML keeps its token out of the error", async () => {
    const loading = loadCredentials({ kubeconfig: fileWith("users:\n  - token: secret: oops\n") }, {});
    await expect(loading).rejects.toThrow(/^cannot use (?![^]*secret)/);
  });

  test("tells an exec plugin what kubectl tells it", async () => {
    const { dir, exec } = plugin(`echo "$KUBERNETES_EXEC_INFO" >> "$1"; ${PRINT_TOKEN} ${tokens.first}`);
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "mine" } }];
    for (const provideClusterInfo of [false, true]) {
      const told = join(dir, `told-${provideClusterInfo}`);
      const user = { exec: { ...exec, args: [told], interactiveMode: "Never", provideClusterInfo } };
      const file = kubeconfig({ user }, { cluster: { extensions, "tls-server-name": "kubernetes.default.svc" } });
      await userOf({ kubeconfig: file });
      expect(await kubectl(file, ["get", "--raw", "/version"])).toMatchObject({ code: 0 });
      const [ours, kubectls] = readFileSync(told, "utf8").split("\n");
      expect(JSON.parse(ours)).toEqual(JSON.parse(kubectls));
    }
  });

  test("runs its exec plugin again, once, when a token that has not expired is refused", async () => {
    const { dir, exec } = plugin(
      `[ -e "$1" ] && token=${tokens.first}; echo run >> "$1"; ${PRINT_TOKEN} "\${token:-revoked}"`,
    );
    const user = { exec: { ...exec, args: [join(dir, "runs")] } };
    const caller = clientFor(await loadCredentials({ kubeconfig: kubeconfig({ user }) }, {}));
    expect(await Promise.all([whoIs(caller), whoIs(caller)])).toEqual(["first", "first"]);
    expect(readFileSync(join(dir, "runs"), "utf8")).toBe("run\nrun\n");
  });

  test("whose exec plugin hangs fails the gate at its timeout, which names the plugin and ends it", async () => {
    const { dir, exec } = plugin(`echo $$ > "$1"; exec sleep 600`);
    const file = kubeconfig({ user: { exec: { ...exec, args: [join(dir, "pid")] } } });
    const { code, stdout } = await gatehouse("gate", "--kubeconfig", file, "--timeout", "1s");
    expect(stdout).toContain(`the credential plugin ${exec.command} has not answered`);
    expect(code).toBe(1);
    const pid = readFileSync(join(dir, "pid"), "utf8").trim();
    await expect.poll(async () => (await run("ps", ["-o", "stat=", "-p", pid])).stdout).toMatch(/^(Z|$)/);
  });

  test.runIf(process.platform === "linux")("lets an exec plugin prompt at a terminal", async () => {
    const { exec } = plugin(`echo "$KUBERNETES_EXEC_INFO Token?" >&2; read token; ${PRINT_TOKEN} "$token"`);
    const KUBECONFIG = kubeconfig({ user: { exec: { ...exec, interactiveMode: "Always" } } });
    // script(1) gives the command a terminal.
    const terminal = spawn("script", ["-qec", '"$NODE" "$CLI" adopt', "/dev/null"], {
      env: { PATH: process.env.PATH, NODE: process.execPath, CLI, KUBECONFIG },
    });
    onTestFinished(() => void terminal.kill());
    const closed = once(terminal, "close");
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));
    await expect.poll(() => screen).toMatch(/"interactive":true.* Token\?/);
    terminal.stdin.write(`${tokens.second}\n`);
    await closed;
    expect(screen).toContain('User "system:serviceaccount:default:second" cannot list');
  });

  test.for([
    ["is missing", { command: "no-such-plugin", installHint: "Ask for it." }, /it is not installed\. Ask for it\.$/],
    [
      "prints something else",
      { command: "echo", args: ["secret"] },
      /echo failed: it did not print an ExecCredential[a-z ]+$/,
    ],
    ["needs a terminal", { command: "true", interactiveMode: "Always" }, /standard input is not a terminal/],
  ])("whose exec plugin %s says so", async ([, exec, message]) => {
    await expect(userOf({ kubeconfig: kubeconfig({ user: { exec } }) })).rejects.toThrow(message);
  });

  test("impersonates whom kubectl does", async () => {
    const { token } = parse(readFileSync(plane.kubeconfig, "utf8")).users[0].user;
    const extra = { "example.com/scopes": ["read", "write"] };
    const user = { token, as: "zoë", "as-uid": "7", "as-groups": ["a, b", "größe"], "as-user-extra": extra };
    const file = kubeconfig({ user });
    const caller = clientFor(await loadCredentials({ kubeconfig: file }, {}));
    const { status } = await caller.create(resource("authentication.k8s.io/v1", "SelfSubjectReview"), {});
    expect(status.userInfo).toMatchObject({ username: "zoë", groups: ["a, b", "größe", "system:authenticated"] });
    expect(status).toEqual(JSON.parse((await kubectl(file, ["auth", "whoami", "-o", "json"])).stdout).status);
  });

  test.for(["http", "socks5"])("may name a proxy that speaks %s, which port-forwarding takes too", async (scheme) => {
    const proxy = await startTunnel(scheme, new URL(plane.url));
    const file = kubeconfig(as("first"), { cluster: { "proxy-url": proxy.url } });
    const credentials = await loadCredentials({ kubeconfig: file }, { NO_PROXY: "*" });
    expect(await whoIs(clientFor(credentials))).toBe("first");
    expect(proxy.connections).toBe(1);

    const forwarding = new PortForward(credentials.kubeConfig).portForward("default", "web", [80], null, null, null);
    await expect(forwarding).rejects.toMatchObject({ message: expect.stringContaining("403") });
    expect(proxy.connections).toBe(2);
  });

  test("fails a call at once if its proxy turns it away, and does not go round the proxy", async () => {
    const proxy = await startTunnel("http", new URL(plane.url), "me:right");
    const file = kubeconfig(as("first"), { cluster: { "proxy-url": proxy.url.replace("right", "wrong") } });
    await expect(userOf({ kubeconfig: file })).rejects.toThrow(/proxy|other side closed/i);
  });

  test.for([
    ["", true],
    ["example.com, 0.0.0.0/8", false],
    ["0.0.0.0:1", true],
    ["*", false],
  ])("goes through HTTPS_PROXY when kubectl does, with NO_PROXY=%j", async ([NO_PROXY, isProxied]) => {
    const proxy = await startTunnel("http", new URL(plane.url), "me:p%40ss");
    // A connection to 0.0.0.0 stays on loopback, but the address is not exempt as loopback's own are.
    const cluster = { server: plane.url.replace("127.0.0.1", "0.0.0.0"), "tls-server-name": "kubernetes.default.svc" };
    const [file, env] = [kubeconfig(as("first"), { cluster }), { HTTPS_PROXY: proxy.url, NO_PROXY }];
    expect(await userOf({ kubeconfig: file }, env)).toBe("first");
    expect(proxy.connections).toBe(isProxied ? 1 : 0);
    expect(await kubectl(file, ["get", "--raw", "/version"], env)).toMatchObject({ code: 0 });
    expect(proxy.connections > 1).toBe(isProxied);
  });

  test.for([
    ["is missing", () => ({ kubeconfig: "no-such-kubeconfig" }), /no-such-kubeconfig: there is no such file/],
    ["lacks the context", () => ({ kubeconfig: kubeconfig(as("first")), context: "frist" }), /Did you mean "first"/],
    ["has no context", () => ({ kubeconfig: kubeconfig({}) }), /it has no current context/],
    ["is not YAML", () => ({ kubeconfig: kubeconfig({}, { edit: () => "{" }) }), /cannot use .*config: /],
    [
      "asks for an unknown kind of proxy",
      () => ({ kubeconfig: kubeconfig(as("first"), { cluster: { "proxy-url": "ftp://127.0.0.1:1" } }) }),
      /proxy-url is not a proxy's address/,
    ],
  ])("that %s is a wrong call", async ([, flags, message]) => {
    const loading = loadCredentials(flags(), {});
    await expect(loading).rejects.toThrow(message);
    await expect(loading).rejects.toThrow(UsageError);
  });
});
