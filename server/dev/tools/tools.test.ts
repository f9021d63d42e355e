import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { scratchDir, testSignal } from "../../../test/scratch.ts";
import { findTools } from "./tools.ts";

const NAMES = ["etcd", "kube-apiserver", "kubectl"];
const PLATFORMS = ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"];

beforeEach(() => void vi.stubEnv("no_proxy", "127.0.0.1"));

function programs(origin, names = NAMES, dir = scratchDir()) {
  mkdirSync(dir, { recursive: true });
  for (const name of names) writeFileSync(join(dir, name), `#!/bin/sh\necho ${origin}\n`, { mode: 0o755 });
  return dir;
}

function condaClient(name, script) {
  const dir = scratchDir();
  writeFileSync(join(dir, name), `#!/bin/sh\nPATH=/bin:/usr/bin\n${script}\n`, { mode: 0o755 });
  return dir;
}

const originsOf = (tools) => NAMES.map((name) => execFileSync(tools[name], { encoding: "utf8" }).trim());

/** Options for a machine with nothing installed, and a release server on loopback. */
async function machine({ env = {}, versions = ["v1.34.1"], corrupt = false } = {}) {
  const files = new Map();
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.writeHead(files.has(request.url) ? 200 : 404).end(files.get(request.url));
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, signal: testSignal() }), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;

  const releases = {};
  for (const version of versions) {
    const dir = scratchDir();
    programs(version, NAMES, join(dir, "controller-tools", "envtest"));
    const archive = execFileSync("tar", ["-czf", "-", "controller-tools"], { cwd: dir });
    const entry = { hash: createHash("sha512").update(archive).digest("hex"), selfLink: `${origin}/${version}` };
    releases[version] = Object.fromEntries(PLATFORMS.map((name) => [`envtest-${version}-${name}.tar.gz`, entry]));
    files.set(`/${version}`, corrupt ? Buffer.concat([archive, Buffer.alloc(1)]) : archive);
  }
  files.set("/index.yaml", stringify({ releases }));
  return { requests, envtestIndex: `${origin}/index.yaml`, env: { XDG_CACHE_HOME: scratchDir(), ...env } };
}

test("prefers KUBEBUILDER_ASSETS to PATH, and downloads nothing", async () => {
  const env = { KUBEBUILDER_ASSETS: programs("assets", ["etcd", "kubectl"]), PATH: programs("path") };
  const options = await machine({ env });
  expect(originsOf(await findTools(options))).toEqual(["assets", "path", "assets"]);
  expect(options.requests).toEqual([]);
});

test.each(["micromamba", "mamba", "conda"])("installs from conda-forge with %s", async (name) => {
  const install = `
    case "$*" in *conda-forge*kubernetes-server*kubernetes-client*etcd) ;; *) exit 1 ;; esac
    until [ "$1" = --prefix ]; do shift; done
    mkdir -p "$2" && cp -R "${programs("conda-forge")}" "$2/bin"`;
  const options = await machine({ env: { PATH: condaClient(name, install) } });
  expect(originsOf(await findTools(options))).toEqual(["conda-forge", "conda-forge", "conda-forge"]);
});

test("takes the newest envtest patch release when conda fails, and not a stray kubectl", async () => {
  const PATH = `${condaClient("conda", "exit 1")}:${programs("path", ["kubectl"])}`;
  const options = await machine({ env: { PATH }, versions: ["v1.34.2", "v1.34.10", "v1.34.11-rc.0", "v1.35.0"] });
  expect(originsOf(await findTools(options))).toEqual(["v1.34.10", "v1.34.10", "v1.34.10"]);
});

test("downloads once, and again only if the cache has lost a program", async () => {
  const options = await machine();
  const tools = await findTools(options);
  expect(await findTools(options)).toEqual(tools);
  expect(options.requests).toEqual(["/index.yaml", "/v1.34.1"]);

  rmSync(tools.etcd);
  expect(originsOf(await findTools(options))).toEqual(["v1.34.1", "v1.34.1", "v1.34.1"]);
});

test("several installs at once all succeed and leave one copy", async () => {
  const options = await machine();
  const results = await Promise.all([1, 2, 3, 4].map(() => findTools(options)));
  expect(results.flatMap(originsOf)).toEqual(Array(12).fill("v1.34.1"));
  expect(readdirSync(dirname(results[0].etcd)).toSorted()).toEqual(NAMES);
});

test("keeps nothing from an archive with the wrong checksum", async () => {
  const options = await machine({ corrupt: true });
  await expect(findTools(options)).rejects.toThrow("does not have the SHA-512 checksum");
  expect(readdirSync(join(options.env.XDG_CACHE_HOME, "gatehouse", "kubernetes-1.34"))).toEqual([]);
});

test("says what failed and what to install when nothing works", async () => {
  const options = await machine({ env: { PATH: condaClient("mamba", "echo channel is offline >&2; exit 1") } });
  await expect(findTools({ ...options, envtestIndex: `${options.envtestIndex}.gone` })).rejects.toThrow(
    /channel is offline.*answered 404.*install micromamba, mamba or conda.*set KUBEBUILDER_ASSETS/s,
  );
});
