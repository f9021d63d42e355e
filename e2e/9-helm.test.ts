import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DOMAINS, INGRESSES } from "../server/features/hostnames/model/resources.ts";
import { kinds } from "../server/kube/kinds.ts";
import { CHART, HELM, helm } from "../test/helm/helm.ts";
import { gatehouse } from "../test/run.ts";
import { client, kubectl, kubectlApply, ROOT } from "./support/cluster.ts";
import { expectNoFailedWrite, moreWrites } from "./support/load.ts";
import { purge } from "./support/overlay.ts";
import { claimDomains, FOREIGN, ingress, TENANT } from "./support/tenant.ts";
import { PRODUCTION } from "./support/variants.ts";
import { dryRun, EITHER_VERDICT, EVERY_WRITE, verdictOf, type Write } from "./support/writes.ts";

const NAMESPACES = { guard: "platform", edge: "edge" };
type Release = keyof typeof NAMESPACES;

const [, repository, tag] = /^(.+):(.+)$/.exec(process.env.E2E_IMAGE || "gatehouse:e2e") ?? [];
const VALUES = [
  `--set-string=image.repository=${repository},image.tag=${tag}`,
  "--set=webhook.replicas=2,webhook.resources.requests.cpu=50m,controller.replicas=1",
];

async function run(verb: string, release: Release, ...args: string[]) {
  const flags = ["--namespace", NAMESPACES[release], "--wait"];
  const { code, stderr } = await helm([verb, release, ...args, ...flags], { kubeconfig: process.env.E2E_KUBECONFIG });
  if (code === 0) return;
  const logs = await kubectl("logs", "-n", NAMESPACES[release], "-l=app.kubernetes.io/name=gatehouse", "--tail=40");
  throw new Error(`helm ${verb} failed: ${stderr}${logs}`);
}

function service(name: string, { namespace = TENANT, labels = {} } = {}) {
  const metadata = { name, namespace, labels };
  return dryRun(kinds.Service, { apiVersion: "v1", kind: "Service", metadata, spec: { clusterIP: "None" } });
}

const lookalike = async () => JSON.stringify((await service("paymentz")).body);
const robot = async () => JSON.stringify((await service("web", { labels: { robot: "yes" } })).body);

const WITH_SERVICES: Write[] = [
  ...EVERY_WRITE,
  { name: "a Service", send: (label) => service(label), expected: ["admitted"] },
  {
    // A replica checks an absence with the API server, for which it needs the rule's rights to the end.
    name: "a Service whose lookup finds nothing",
    send: (label) => service(label, { namespace: "default" }),
    expected: ["admitted"],
  },
];

/** The cluster-scoped objects of a release, each with a version that any write to it would change. */
function objectsOf(release: Release) {
  const all = [
    "mutatingwebhookconfigurations,validatingwebhookconfigurations",
    "validatingadmissionpolicies,validatingadmissionpolicybindings",
    "clusterroles,clusterrolebindings,priorityclasses,namespaces",
  ];
  const columns = "-o=custom-columns=:kind,:metadata.name,:metadata.resourceVersion";
  return kubectl("get", all.join(), `-l=app.kubernetes.io/instance=${release}`, "--no-headers", columns);
}

describe.skipIf(!HELM)("Helm", () => {
  const dir = mkdtempSync(join(tmpdir(), "gatehouse-bundle-"));
  beforeAll(() => purge(PRODUCTION));
  afterAll(() => rmSync(dir, { recursive: true }));

  test("`helm install` as guard in platform", async (context) => {
    await expectNoFailedWrite(
      context,
      async () => {
        await run("install", "guard", CHART, "--create-namespace", ...VALUES, "--set=config.domains.unclaimed=Deny");
        expect(verdictOf(await dryRun(INGRESSES, ingress("web", FOREIGN)))).toBe("refused");
      },
      EITHER_VERDICT,
    );
    await claimDomains();
  });

  test("`helm upgrade` that adds a bundled rule with a lookup and an npm import", async (context) => {
    const values = join(dir, "values.yaml");
    const config = join(ROOT, "e2e/fixtures/bundled/config.yaml");
    expect(await gatehouse("bundle", "--config", config, "--format=helm", "--out", values)).toMatchObject({ code: 0 });
    const metadata = { name: "reserved-names", namespace: TENANT };
    const reserved = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { payments: "" } };
    await kubectlApply([reserved]);

    await expectNoFailedWrite(
      context,
      async () => {
        expect(await lookalike()).not.toContain("[lookalikes/");
        await run("upgrade", "guard", CHART, "--values", values, ...VALUES);
        expect(await lookalike()).toContain("[lookalikes/reserved]");
      },
      WITH_SERVICES,
    );
  });

  test("a second release with its own rule, which comes and goes", (context) =>
    expectNoFailedWrite(
      context,
      async () => {
        const before = await objectsOf("guard");
        const rule = [
          `--set-file=modules.no-robots\\.ts=${join(ROOT, "e2e/fixtures/no-robots.ts")}`,
          '--set-json=rights.probes=[{"apiGroups":[""],"resources":["services"],"verbs":["create"]}]',
          "--set=config.domains.enabled=false,webhook.replicas=1",
        ];
        await run("install", "edge", CHART, "--create-namespace", ...VALUES, ...rule);
        expect(await robot()).toContain("[no-robots/robot]");
        expect(await lookalike()).toContain("[lookalikes/reserved]");

        await run("uninstall", "edge");
        expect(await robot()).not.toContain("[no-robots/");
        expect(await lookalike()).toContain("[lookalikes/reserved]");
        expect(await objectsOf("edge")).toBe("");
        expect(await objectsOf("guard")).toBe(before);
      },
      WITH_SERVICES,
    ));

  test("`helm rollback`", (context) =>
    expectNoFailedWrite(
      context,
      async () => {
        await run("rollback", "guard", "1");
        expect(verdictOf(await service("paymentz"))).toBe("admitted");
        const as = "--as=system:serviceaccount:platform:guard-webhook";
        await expect(kubectl("get", "configmaps", as)).rejects.toThrow("Forbidden");
      },
      WITH_SERVICES,
    ));

  test("`helm uninstall`, which leaves the Domains and no entry", async (context) => {
    await expectNoFailedWrite(
      context,
      async (tally) => {
        await run("uninstall", "guard");
        await moreWrites(tally, 200);
      },
      EITHER_VERDICT,
    );
    expect(await objectsOf("guard")).toBe("");
    expect((await client.list(DOMAINS)).map(({ metadata }) => metadata.name).toSorted()).toEqual(["bank", "shop"]);
  });
});
