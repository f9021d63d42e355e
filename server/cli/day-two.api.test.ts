// Runs the commands of docs/day-two.md, and then what that page only claims.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { run } from "../../test/run.ts";
import { startSystem } from "../../test/system.ts";
import { CLI } from "../dev/supervisor/processes.ts";
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import { kinds } from "../kube/kinds.ts";

const PAGE = readFileSync(new URL("../../docs/day-two.md", import.meta.url), "utf8");
const FILES = Object.fromEntries(
  [...PAGE.matchAll(/^```yaml\n(# (.*)\n[^]*?)^```/gm)].map(([, text, name]) => [name, text]),
);
const COMMANDS = [...PAGE.matchAll(/^\$ (.*)\n((?:[^$`].*\n)*)/gm)].map(([, command, shown]) => ({ command, shown }));
const PATIENCE = { timeout: 30_000, interval: 250 };

const dir = mkdtempSync(join(tmpdir(), "gatehouse-day-two-"));
let system;

beforeAll(async () => {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(dir, name), text);
  const config = { ...parse(FILES["config.yaml"]), audit: { interval: "1s" } };
  system = await startSystem({ config, replicas: 1, controllers: 1 });
  for (const [name, env] of Object.entries({ shop: "dev", blog: "prod", "ci-7": "dev" })) {
    await system.client.create(kinds.Namespace, { metadata: { name, labels: { env } } });
  }
});
afterAll(async () => {
  await system?.stop();
  rmSync(dir, { recursive: true });
});

function shell(command: string) {
  const [program, ...args] = command.split(" ");
  const options = { cwd: dir, env: { ...process.env, KUBECONFIG: system.kubeconfig } };
  return program === "kubectl"
    ? run(system.tools.kubectl, [`--cache-dir=${dir}`, ...args], options)
    : run(process.execPath, [CLI, ...args], options);
}

/** The page shows only some lines, and leaves out where in the installed Config an override stands. */
const linesOf = (text: string) =>
  text
    .replace(/ at ConfigMap \S+\d/g, "")
    .replace(/ +/g, " ")
    .split("\n")
    .filter(Boolean);

test("the page has its commands", () => expect(COMMANDS).toHaveLength(PAGE.match(/^\$ /gm).length));

test.for(COMMANDS)("$command", { timeout: 60_000 }, async ({ command, shown }) => {
  const expected = linesOf(shown).map((line) => expect.stringContaining(line));
  const outcome = async () => {
    const { code, stdout, stderr } = await shell(command);
    return { code, lines: linesOf(stdout), stderr, stdout };
  };
  const wanted = { code: 0, lines: expect.arrayContaining(expected) };
  // Only a status is written later.
  if (command.startsWith("kubectl get")) await expect.poll(outcome, PATIENCE).toMatchObject(wanted);
  else {
    const got = await outcome();
    expect(got, got.stdout + got.stderr).toMatchObject(wanted);
  }
});

function create(namespace, capability, headers = {}) {
  const body = parse(FILES["web.yaml"]);
  body.metadata = { name: "other", namespace };
  body.spec.containers[0].securityContext = { capabilities: { add: [capability] } };
  return system.client.send({
    method: "POST",
    path: `/api/v1/namespaces/${namespace}/pods`,
    query: { dryRun: "All" },
    body,
    headers,
  });
}

const except = (name, spec) =>
  system.client.create(RULE_EXCEPTIONS, {
    metadata: { name },
    spec: { rules: ["pod-security"], reason: "A test", ...spec },
  });

test("the exception for the sidecar's NET_ADMIN still refuses SYS_ADMIN in the app beside it", async () => {
  const { status, body } = await create("shop", "SYS_ADMIN");
  expect([status, body.message.match(/containers\[\d\]/g)]).toEqual([403, ["containers[0]"]]);
});

test("an exception by role follows the bindings", async () => {
  const bind = (name, role) =>
    system.client.create(kinds.ClusterRoleBinding, {
      metadata: { name },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role },
      subjects: [{ kind: "User", name: "ada" }],
    });
  const asAda = async () => {
    const { status, body } = await create("shop", "SYS_ADMIN", { "impersonate-user": "ada" });
    return body.message?.includes("[pod-security/") ? "refused" : status;
  };
  await bind("ada-writes", "cluster-admin");
  await except("emergency", { where: { clusterRoles: ["break-glass"] } });
  await expect.poll(asAda, PATIENCE).toBe("refused");
  await bind("ada-on-call", "break-glass");
  await expect.poll(asAda, PATIENCE).toBe(201);
  expect((await create("shop", "SYS_ADMIN")).status).toBe(403);
  await system.client.delete(kinds.ClusterRoleBinding, { name: "ada-on-call" });
  await expect.poll(asAda, PATIENCE).toBe("refused");
});

test("the status tells of a misspelt code, and of an end that comes", async () => {
  const expires = new Date(Date.now() + 1500).toISOString();
  await except("misspelt", { rules: ["pod-security/host-port"], where: { namespaces: ["shop"] }, expires });
  await expect
    .poll(async () => (await system.client.get(RULE_EXCEPTIONS, { name: "misspelt" })).status, PATIENCE)
    .toEqual({
      observedGeneration: 1,
      valid: false,
      expired: true,
      message: expect.stringContaining('Did you mean "host-ports"?'),
      excusedObjects: 0,
    });
});

test("a namespace that a glob exempts needs no replica", async () => {
  await system.replicas.stop();
  expect([(await create("ci-7", "SYS_ADMIN")).status, (await create("shop", "SYS_ADMIN")).status]).toEqual([201, 500]);
});
