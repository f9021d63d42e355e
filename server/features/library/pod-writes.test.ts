// `gatehouse check` on the writes that pod-writes.api.test.ts sends to an API server.
import { expect, test } from "vitest";
import { pod, REGISTRY, workload, WORKLOADS } from "../../../test/library/objects.ts";
import { FEATURES } from "../../cli/features.ts";
import { parseConfig } from "../../config/load.ts";
import { parseManifests } from "../../manifests/parse.ts";
import { checkManifests } from "../../offline/check.ts";
import { loadRuleSet } from "../../ruleset/load.ts";

/** For each object, the rules that it breaks. */
async function check(rules, now, old = []) {
  const config = parseConfig({ rules }, FEATURES);
  const read = (objects) =>
    parseManifests(Buffer.from(objects.map((one) => JSON.stringify(one)).join("\n---\n")), "input.yaml", []);
  const options = { config, user: {}, namespace: "default", showMutations: false, old: read(old).manifests };
  const { results } = await checkManifests(read(now), { ...options, ruleSet: await loadRuleSet(config, FEATURES) });
  expect(results.flatMap(({ failures }) => failures)).toEqual([]);
  return results.map(({ violations }) => [...new Set(violations.map(({ rule }) => rule))].join());
}

const MIRRORED = {
  "image-mirror": { mirrors: { "docker.io": `${REGISTRY}/hub` } },
  "allowed-registries": { registries: [REGISTRY] },
};

test("an old privileged Pod gets no other image", async () => {
  const privileged = (image) => pod({ image, securityContext: { privileged: true } });
  expect(await check({ "pod-security": {} }, [privileged("b:1")], [privileged("a:1")])).toEqual(["pod-security"]);
  expect(await check({ "pod-security": {} }, [privileged("a:1")], [privileged("a:1")])).toEqual([""]);
});

test("an old workload of any kind may be applied again, but not with another template", async () => {
  const all = (image) => Object.keys(WORKLOADS).map((kind) => workload(kind, pod({ image }, { hostPID: true })));
  expect(new Set(await check({ "pod-security": {} }, all("a:1"), all("a:1")))).toEqual(new Set([""]));
  expect(new Set(await check({ "pod-security": {} }, all("b:1"), all("a:1")))).toEqual(new Set(["pod-security"]));
});

test("a Pod's manifest may be applied again over what the mutators made of it", async () => {
  const resources = { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "512Mi" } };
  const stored = pod({ image: `${REGISTRY}/hub/library/nginx:1.29`, resources });
  const rules = {
    ...MIRRORED,
    "default-resources": {},
    "required-resources": {},
    "default-security-context": {},
    "pod-security": { level: "restricted" },
  };
  for (const image of ["nginx:1.29", "nginx:1.30"]) {
    const manifest = pod({ image, resources: undefined, securityContext: undefined });
    expect(await check(rules, [manifest], [stored])).toEqual([""]);
  }
});

test("a mirror Pod is not mutated", async () => {
  const annotations = { "kubernetes.io/config.mirror": "0a1b2c" };
  const mirror = pod({ image: "nginx:1.29" }, {}, { name: "static", annotations });
  expect(await check(MIRRORED, [mirror, pod({ image: "nginx:1.29" })])).toEqual(["allowed-registries", ""]);
});

test.each(["auto", " "])("the placeholder image %j passes only in a template", async (image) => {
  const objects = [workload("Deployment", pod({ image })), pod({ image })];
  expect(await check({ ...MIRRORED, "pinned-images": {} }, objects)).toEqual(["", "allowed-registries,pinned-images"]);
});

test("a LimitRange gives its defaults to the Pods and templates of its own namespace", async () => {
  const limits = [{ type: "Container", defaultRequest: { cpu: "30m" }, max: { memory: "96Mi" } }];
  const range = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "sizes" }, spec: { limits } };
  const objects = [undefined, "other"]
    .map((namespace) => pod({ resources: undefined }, {}, { namespace }))
    .flatMap((bare) => [bare, workload("Deployment", bare)]);
  const broken = await check({ "required-resources": {} }, [range, ...objects]);
  expect(broken).toEqual(["", "", "", "required-resources", "required-resources"]);
});
