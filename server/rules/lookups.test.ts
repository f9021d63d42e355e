import { expect, test } from "vitest";
import { defineRule, kinds, testRule } from "../index.ts";

const { ConfigMap } = kinds;
const SHARED = { matchLabels: { shared: "true" } };
const configMap = (namespace, name, labels = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { namespace, name, labels },
});
const STATE = [configMap("a", "one", { shared: "true", x: "y" }), configMap("a", "two"), configMap("b", "one")];
const PROBE = configMap("default", "probe");

const reading = (lookup, read?) =>
  defineRule({
    name: "reads",
    match: [ConfigMap],
    lookups: [{ resource: ConfigMap, ...lookup }],
    async validate({ metadata }, { state }) {
      const value =
        metadata.name === "probe" ? [] : [(await read?.(state)) ?? []].flat().map((one) => one.metadata.name);
      return [{ code: "read", field: "", value, message: "It read these.", remedy: "" }];
    },
    probe: { object: PROBE },
  });

async function namesRead(lookup, read) {
  const { violations } = await testRule(reading(lookup, read), { object: configMap("default", "new"), state: STATE });
  return violations[0].value;
}

test.for([
  [{ namespace: "a" }, (state) => state.list(ConfigMap, "a"), ["one", "two"]],
  [{ namespace: "a", name: "two" }, (state) => state.get(ConfigMap, "two", "a"), ["two"]],
  [{ name: "one" }, (state) => state.get(ConfigMap, "one", "b"), ["one"]],
  [{ labelSelector: SHARED }, (state) => state.get(ConfigMap, "one", "a"), ["one"]],
  [{ labelSelector: SHARED }, (state) => state.get(ConfigMap, "missing", "a"), []],
  [{ labelSelector: SHARED }, (state) => state.list(ConfigMap, "a", { labelSelector: SHARED }), ["one"]],
  [
    { labelSelector: SHARED },
    (state) => state.live(ConfigMap, undefined, { labelSelector: { matchLabels: { x: "y", shared: "true" } } }),
    ["one"],
  ],
])("a lookup of %j allows %s", async ([lookup, read, names]) => {
  expect(await namesRead(lookup, read)).toEqual(names);
});

test.for([
  [{ namespace: "a" }, (state) => state.list(ConfigMap)],
  [{ namespace: "a" }, (state) => state.get(ConfigMap, "one", "b")],
  [{ namespace: "a" }, (state) => state.live(ConfigMap, "b")],
  [{ name: "one" }, (state) => state.get(ConfigMap, "two", "a")],
  [{ name: "one" }, (state) => state.list(ConfigMap, "a")],
  [{ labelSelector: SHARED }, (state) => state.get(ConfigMap, "two", "a")],
  [{ labelSelector: SHARED }, (state) => state.list(ConfigMap, "a")],
  [{ labelSelector: SHARED }, (state) => state.list(ConfigMap, "a", { labelSelector: { matchLabels: { x: "y" } } })],
])("a lookup of %j fails %s", async ([lookup, read]) => {
  await expect(namesRead(lookup, read)).rejects.toThrow("but its lookups have only configmaps");
});

test.for([
  [{ namespce: "a" }, "namespce"],
  [{ namespace: "" }, "expected the name of a namespace"],
  [{ name: "a/b" }, "expected the name of an object"],
  [{ labelSelector: { shared: "true" } }, "labelSelector"],
  [{ resource: kinds.Node, namespace: "a" }, "that kind has none"],
  [{ resource: undefined }, "no kind"],
])("a lookup of %j is refused", ([lookup, text]) => {
  expect(() => reading(lookup)).toThrow(text);
});
