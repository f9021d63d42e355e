// Two promises to users of a release: what they wrote against it keeps working, and what it stored opens whole.
import { setMaxListeners } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { startControlPlane } from "../../server/dev/control-plane/control-plane.ts";
import { installBase } from "../../server/dev/install/install.ts";
import { RULE_EXCEPTIONS } from "../../server/engine/exception.ts";
import { DOMAIN_CLAIMS, DOMAINS, INGRESSES } from "../../server/features/hostnames/model/resources.ts";
import { waitForAdmission } from "../../server/gate/gate.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { resource } from "../../server/kube/object.ts";
import { getConfigurations } from "../../server/probe/configurations.ts";
import { fetchAdvertisement, probeEntries } from "../../server/probe/direct.ts";
import { Tenant } from "../hostnames/tenant.ts";
import { CONFIGURATION, LEAF_SECRET, SERVER_NAME, SYSTEM_NAMESPACE } from "../names.ts";
import { run } from "../run.ts";
import { startLoad } from "./load.ts";
import { buildRelease, FIRST_RELEASE, hasHistory, RELEASE, TODAY } from "./release.ts";
import { startRollouts } from "./rollouts.ts";

const isMissing = !hasHistory();
const advice = `this clone lacks the commit ${FIRST_RELEASE}. Run git fetch --unshallow`;
if (isMissing) process.stderr.write(`\nSKIPPED: the upgrade is NOT TESTED: ${advice}.\n\n`);
if (isMissing && process.env["CI"]) test("CI has the releases", () => expect.fail(advice));

const CONFIG_MAPS = resource("v1", "ConfigMap");
const COMMANDS = ["serve", "controller", "gate", "dev", "check", "audit", "adopt", "bundle", "switch-off"];
const SHARED = expect.stringMatching(/^\/shared\//);

const fixture = (name) => fileURLToPath(new URL(name, import.meta.url));
const config = fixture("config.yaml");
const today = { root: TODAY, config };
let released;

const cli = ({ root }, ...args) => run(process.execPath, [join(root, "dist/cli/main.js"), ...args]);
const load = ({ root }, file) => import(/* @vite-ignore */ join(root, "dist", file));
const onBoth = (work) => Promise.all([released, today].map(work));

/** Every field's path and type, so that values may differ and fields may be added. */
function fieldsIn(value, path = "") {
  if (typeof value !== "object" || value === null) return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => fieldsIn(item, Array.isArray(value) ? path : `${path}.${key}`));
}

function expectNoneLost(before, after) {
  expect(before.length).toBeGreaterThan(0);
  expect([...new Set(before)].filter((item) => !after.includes(item))).toEqual([]);
}

describe.skipIf(isMissing)(`against ${RELEASE}`, () => {
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  let plane, client, rollouts, shop, blog, before;

  beforeAll(async () => {
    const [root, firstRoot, started] = await Promise.all([
      buildRelease(),
      buildRelease(FIRST_RELEASE),
      startControlPlane(),
    ]);
    released = { root, config };
    ({ client } = plane = started);
    [shop, blog] = await Promise.all(["shop", "blog"].map((name) => Tenant.create(client, name)));
    await client.create(CONFIG_MAPS, { metadata: { namespace: "blog", name: "to-audit" }, data: { password: "x" } });
    await blog.serve("to-adopt.example.net", INGRESSES);

    // The first release stores the certificates and one Domain's claim, and the last one stores the rest.
    const first = { root: firstRoot, config };
    await (await load(first, "dev/install.js")).installBase(client);
    rollouts = await startRollouts(plane, stopping.signal);
    await rollouts.rollController(first);
    await blog.claim("xn--bcher-kva.example.org", { sharedWith: ["shop"] }, "books");
    await blog.until("books", "Granted");
    await vi.waitUntil(() => client.get(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name: LEAF_SECRET }), 60_000);

    await applyReleasedManifests();
    const { checkedRuleSet, grantModules } = await load(released, "dev/modules.js");
    await grantModules(client, await checkedRuleSet(config, (await load(released, "cli/features.js")).FEATURES));
    await Promise.all([
      rollouts.rollController(released),
      rollouts.addReplica(released),
      rollouts.addReplica(released),
    ]);
    await releasedGate();

    await shop.claim("shop.example.com");
    await shop.until("shop.example.com", "Granted");
    const spec = { rules: ["no-passwords/found"], where: { namespaces: ["blog"] }, reason: "Until it has moved" };
    await client.create(RULE_EXCEPTIONS, { metadata: { name: "blog" }, spec });
    await shop.serve("api.shop.example.com");
    before = {
      stored: await stored(),
      paths: await paths(),
      entries: await advertised().then(({ entries, sharedEntries }) => [...entries, ...sharedEntries]),
      metrics: await metrics(),
    };
  }, 600_000);

  afterAll(async () => {
    stopping.abort();
    await rollouts?.stop();
    await plane?.stop();
  });

  const applyReleasedManifests = async () => (await load(released, "dev/install.js")).installBase(client);
  const releasedGate = async () =>
    (await load(released, "index.js")).waitForAdmission({ kubeconfig: plane.kubeconfig });
  const rollOut = (template) => Promise.all([rollouts.rollReplicas(template), rollouts.rollController(template)]);

  async function paths() {
    const webhooks = (await getConfigurations(client, CONFIGURATION)).flatMap((one) => one.webhooks ?? []);
    return webhooks.map(({ clientConfig }) => clientConfig.service.path);
  }
  const pathsOf = async (plural) => (await paths()).filter((path) => path.includes(`/${plural}`));

  async function stored() {
    const lists = [DOMAINS, DOMAIN_CLAIMS, RULE_EXCEPTIONS].map((kind) => client.list(kind));
    const objects = await Promise.all([...lists, client.list(kinds.Secret, { namespace: SYSTEM_NAMESPACE })]);
    return objects.flat().map(({ kind, metadata: { name, uid }, spec, status, data }) => {
      // The release gave an exception no status. Today's is worked out again from its spec and the last audit.
      return { name, uid, spec, status: kind === RULE_EXCEPTIONS.kind ? undefined : status, data };
    });
  }

  async function replica() {
    const { data } = await client.get(kinds.Secret, { namespace: SYSTEM_NAMESPACE, name: LEAF_SECRET });
    const [port] = rollouts.replicas.values();
    return { host: "127.0.0.1", port, serverName: SERVER_NAME, ca: atob(data["ca.crt"]) };
  }
  const advertised = async () => fetchAdvertisement(await replica());

  /** Gatehouse's own metrics with their types, and the label names of those that have a series. */
  async function metrics() {
    const processes = [...rollouts.replicas.keys(), rollouts.controller()];
    const pages = await Promise.all(
      processes.map(({ metricsPort }) => fetch(`http://127.0.0.1:${metricsPort}/metrics`)),
    );
    const text = (await Promise.all(pages.map((page) => page.text()))).join("\n");
    const labels = [...text.matchAll(/^(gatehouse_\w+)\{(.*)\}/gm)].flatMap(([, name, pairs]) =>
      [...pairs.matchAll(/(\w+)="/g)].map(([, label]) => [name, label]),
    );
    return { types: text.match(/^# TYPE gatehouse_.*/gm), labels };
  }

  // Each test from here on starts where the one before it ended.

  test("an upgrade under load fails no write, admits none wrongly, and changes nothing that was stored", async () => {
    const stop = startLoad(client);
    await installBase(client);
    await rollOut(today);
    await waitForAdmission({ client });
    expect(await stop()).toEqual([]);

    expect(await pathsOf("configmaps")).toEqual([SHARED, SHARED]);
    expect(before.stored).toHaveLength(7);
    expect(await stored()).toEqual(before.stored);
    expect(await shop.tryServing("www.xn--bcher-kva.example.org")).toBe("admitted");
    expect(await blog.claim("shop.example.com")).toContain("domain-conflict");
    await client.create(CONFIG_MAPS, { metadata: { namespace: "blog", name: "excused" }, data: { password: "x" } });
  });

  test("every released path is still served and proved, and every metric is still there", async () => {
    await probeEntries(await replica(), before.entries);

    const { types, labels } = await metrics();
    expectNoneLost(before.metrics.types, types);
    const hasSeries = ([name]) => labels.some(([other]) => other === name);
    expectNoneLost(before.metrics.labels.filter(hasSeries).map(String), labels.map(String));
  });

  test("every export and every kind is still there", async () => {
    const [then, now] = await onBoth((release) => load(release, "index.js"));
    expectNoneLost(Object.keys(then), Object.keys(now));
    expect(now.kinds).toMatchObject(then.kinds);
  });

  test("every command and flag is still there", async () => {
    const [then, now] = await onBoth(async (release) => {
      const flags = COMMANDS.map(async (command) => {
        const { stdout } = await cli(release, "help", command);
        return stdout.match(/^ {2}(-\w, )?--[\w-]+/gm).map((flag) => `${command} ${flag.trim()}`);
      });
      return (await Promise.all(flags)).flat();
    });
    expectNoneLost(then, now);
  });

  test.each([
    ["check", () => [join(released.root, "examples/shop.yaml"), join(released.root, "examples/takeover.yaml")]],
    ["audit", () => ["--kubeconfig", plane.kubeconfig]],
    ["adopt", () => ["--kubeconfig", plane.kubeconfig]],
  ])("%s exits as it did, and its JSON has every field", async (command, argsOf) => {
    const [then, now] = await onBoth((release) => cli(release, command, "--config", config, "-o", "json", ...argsOf()));
    expect(now.code).toBe(then.code);
    expectNoneLost(fieldsIn(JSON.parse(then.stdout)), fieldsIn(JSON.parse(now.stdout)));
  });

  test("a rule is enforced all through a rollout that moves it to another failure policy", async () => {
    const settings = parse(await readFile(config, "utf8"));
    const modules = settings.modules.map((file) => fixture(file.replace("no-passwords", "no-passwords-fail-open")));
    const changed = join(plane.dir, "fail-open.yaml");
    await writeFile(changed, stringify({ ...settings, modules }));

    const stop = startLoad(client);
    await rollouts.rollReplicas({ ...today, config: changed });
    await expect.poll(() => pathsOf("configmaps")).toEqual([SHARED, SHARED, SHARED]);
    expect(await stop()).toEqual([]);
  });

  test("a roll-back under load fails no write, admits none wrongly, and finds what today's processes stored", async () => {
    await blog.claim("blog.example.com");
    await blog.until("blog.example.com", "Granted");
    const kept = await stored();
    const report = await waitForAdmission({ client });

    const stop = startLoad(client);
    await applyReleasedManifests();
    await rollOut(released);
    expectNoneLost(fieldsIn(await releasedGate()), fieldsIn(report));
    expect(await stop()).toEqual([]);

    expect(await paths()).toEqual(before.paths);
    expect(await stored()).toEqual(kept);
    expect(await blog.tryServing("blog.example.com")).toBe("admitted");
  });
});
