import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { domain, ingress, route, ROUTING_KINDS, within, withMetadata } from "../../test/hostnames/objects.ts";
import { strictHostnames } from "../../test/hostnames/strict.ts";
import { CONFIGURATION, CONTROLLER, SYSTEM_NAMESPACE } from "../../test/names.ts";
import { gatehouse } from "../../test/run.ts";
import { startSystem } from "../../test/system.ts";
import { splitToken } from "../entries/token.ts";
import { DOMAINS } from "../features/hostnames/model/resources.ts";
import { waitForAdmission } from "../gate/gate.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { gatewayCrdsFrom } from "./install/gateway-crds.ts";
import { install, installGatewayCrds } from "./install/install.ts";
import type { System } from "./system.ts";
import { startTraffic } from "./testing/traffic.ts";

const LEASES = resource("coordination.k8s.io/v1", "Lease");

let system: System;

beforeAll(async () => {
  system = await startSystem({ gatewayCrds: false, config: strictHostnames() });
  for (const name of ["team-a", "team-b"]) await system.client.create(kinds.Namespace, { metadata: { name } });
});
afterAll(() => system?.stop());

const apply = (objects, ...flags) =>
  system.kubectl(["apply", "-f", "-", ...flags], { input: objects.map((it) => stringify(it)).join("---\n") });
const named = (name, object) => withMetadata({ name }, object);

// The tests share a cluster, which starts with no Gateway API and has all of it after these.
describe("on a cluster that gains Gateway API", () => {
  const refusalOf = async (object) => (await apply([object])).stderr;
  const gate = () => waitForAdmission({ client: system.client });

  test("with none of its kinds, the gate has passed and Ingresses are checked", async () => {
    expect(system.report.passed).toBe(true);
    expect(await refusalOf(ingress(["nobody.example.org"]))).toContain("[hostname-ownership/unclaimed]");
  });

  test("with one kind, that kind is checked from its first write, and the gate passes", async () => {
    const crds = await gatewayCrdsFrom(undefined);
    await install(
      system.client,
      crds.filter(({ spec }) => spec.names.kind === "HTTPRoute"),
    );
    expect(await refusalOf(route(["nobody.example.org"]))).toContain("[hostname-ownership/unclaimed]");
    await gate();
  });

  test("the controller sees the hostnames of a kind that came later", async () => {
    let attempt = 0;
    const reason = async () => {
      // Until the controller has found the kind, it grants the name. Each attempt therefore takes a new one.
      const name = `old-${attempt++}`;
      // kube-system is exempt, so its route gets in unchecked, as one from before Gatehouse would have.
      await apply([within("kube-system", named(name, route([`${name}.example.org`])))]);
      await apply([named(name, domain(`${name}.example.org`))]);
      const ready = async () => (await system.client.get(DOMAINS, { namespace: "team-a", name })).status?.conditions[0];
      await expect.poll(ready).toBeDefined();
      return (await ready()).reason;
    };
    await expect.poll(reason).toBe("HostInUse");
  });

  test("with every kind, each is checked, and the gate proves each", async () => {
    await installGatewayCrds(system.client);
    const objects = Object.values(ROUTING_KINDS).map(({ of }) => of(["nobody.example.org"]));
    expect((await apply(objects)).stderr.match(/hostname-ownership\/unclaimed/g)).toHaveLength(objects.length);
    const { code, stdout } = await gatehouse("gate", "--kubeconfig", system.kubeconfig);
    expect(stdout).toMatch(/PASSED after .*: 32 proved, 1 reachable\n/);
    expect(code).toBe(0);
  });
});

describe("the API server, like a cluster's,", () => {
  const can = async (role, verb, what) =>
    (await system.kubectl(["auth", "can-i", verb, what, "-n", "team-a", "--as", role])).code === 0;

  test("allows a privileged Pod", async () => {
    const created = await system.kubectl(["run", "root", "--image=busybox", "--privileged", "--dry-run=server"]);
    expect(created).toMatchObject({ code: 0, stderr: "" });
  });

  test("gives admin, edit and view their rights, and those of roles that come and go", async () => {
    for (const role of ["admin", "edit", "view"]) {
      await system.kubectl(["create", "rolebinding", role, "--clusterrole", role, "--user", role, "-n", "team-a"]);
    }
    const who = (verb, what) => Promise.all(["admin", "edit", "view"].map((role) => can(role, verb, what)));
    await expect.poll(() => who("list", "pods")).toEqual([true, true, true]);
    expect(await who("create", "deployments")).toEqual([true, true, false]);
    expect(await who("create", "domains")).toEqual([true, false, false]);

    const metadata = { name: "later", labels: { "rbac.authorization.k8s.io/aggregate-to-edit": "true" } };
    const rules = [{ apiGroups: [""], resources: ["podtemplates"], verbs: ["create"] }];
    await system.client.create(kinds.ClusterRole, { metadata, rules });
    await expect.poll(() => who("create", "podtemplates")).toEqual([true, true, false]);
    await system.client.delete(kinds.ClusterRole, metadata);
    await expect.poll(() => can("admin", "create", "podtemplates")).toBe(false);
  });
});

describe("kubectl apply", () => {
  test("admits a Domain and then its route from one file the first time, 50 times of 50", async () => {
    const files = Array.from({ length: 50 }, (_, round) => {
      const name = `round-${round}`;
      return [named(name, domain(`${name}.example.com`)), named(name, route([`${name}.example.com`]))];
    });
    for (const file of files) {
      const { name } = file[0].metadata;
      expect(await apply(file)).toEqual({
        code: 0,
        stdout: `domain.gatehouse.dev/${name} created\nhttproute.gateway.networking.k8s.io/${name} created\n`,
        stderr: "",
      });
    }
  });

  test("stores Shop.Example.COM. as shop.example.com, and says so", async () => {
    const { code, stderr } = await apply([named("shop", domain("Shop.Example.COM."))]);
    expect(stderr).toContain('Warning: spec.domainName "Shop.Example.COM." is stored as "shop.example.com".');
    expect(code).toBe(0);
    const stored = await system.kubectl(["get", "domain/shop", "-n", "team-a", "-o", "jsonpath={.spec.domainName}"]);
    expect(stored.stdout).toBe("shop.example.com");
  });

  test.for(["--server-side=false", "--server-side", "--dry-run=server"])(
    "%s admits the owner, and refuses another namespace with the field, the reason and the remedy",
    async (flag) => {
      const shop = named(flag.replace(/\W/g, ""), route(["shop.example.com"]));
      expect(await apply([named("shop", domain("Shop.Example.COM.")), shop], flag)).toMatchObject({ code: 0 });

      const { code, stderr } = await apply([within("team-b", shop)], flag);
      expect(stderr).toContain(
        `denied the request: spec.hostnames[0] = "shop.example.com": This hostname is taken by another namespace. Use a name of your own, or ask its owner to add "team-b" to their Domain's sharedWith.`,
      );
      expect(stderr).not.toContain("team-a");
      expect(code).toBe(1);
    },
  );
});

test("no write fails while each replica is stopped in turn and the leader is killed", async () => {
  const traffic = await startTraffic(system.client, "restarts");
  const lease = await system.client.get(LEASES, { namespace: SYSTEM_NAMESPACE, name: CONTROLLER });
  const leader = system.controllers.members.find(({ program }) => lease.spec.holderIdentity.startsWith(program.name));

  for (const [member, signal] of [...system.replicas.members.map((it) => [it, "SIGTERM"]), [leader, "SIGKILL"]]) {
    await traffic.flowing();
    const { pid } = member;
    process.kill(pid, signal);
    await expect.poll(() => member.pid).not.toBe(pid);
  }
  await traffic.flowing();
  expect(await traffic.stop()).toEqual([]);
});

describe("the gate", () => {
  function freeze({ pid }) {
    process.kill(pid, "SIGSTOP");
    onTestFinished(() => void process.kill(pid, "SIGCONT"));
  }
  const gate = (...flags) => gatehouse("gate", "--kubeconfig", system.kubeconfig, "--timeout", "1s", ...flags);

  test("exits 1 when any one entry is not registered", async () => {
    // Or the leader would put the entry back.
    system.controllers.members.forEach(freeze);
    const [ref, query] = [{ name: CONFIGURATION }, { fieldManager: CONTROLLER }];
    let tried = 0;
    for (const kind of [kinds.MutatingWebhookConfiguration, kinds.ValidatingWebhookConfiguration]) {
      const register = (webhooks) => system.client.patch(kind, ref, "merge", { webhooks }, { query });
      const { webhooks } = await system.client.get(kind, ref);
      for (const entry of webhooks) {
        await register(webhooks.filter((other) => other !== entry));
        const message = `no entry calls ${splitToken(entry.clientConfig.service.path).path}, which the replicas serve`;
        await expect(waitForAdmission({ client: system.client, timeout: 0 })).rejects.toThrow(message);
        tried++;
      }
      expect(await gate()).toMatchObject({ code: 1, stdout: expect.stringContaining("not-registered") });
      await register(webhooks);
    }
    expect(tried).toBe(11);
  });

  test("exits 1 and names the replica when one is frozen", async () => {
    await waitForAdmission({ client: system.client });
    const [, frozen] = system.replicas.members;
    freeze(frozen);
    const { code, stdout } = await gate();
    // Which of the two depends on whether its readiness probe has given up yet.
    expect(stdout).toMatch(new RegExp(`^${frozen.program.name}: (timed-out|not-ready)`, "m"));
    expect(code).toBe(1);
  });
});
