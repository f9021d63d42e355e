import { expect, test } from "vitest";
import { parseConfig } from "../../test/config.ts";
import { probeRequest } from "../entries/evidence.ts";
import { asPlainCall } from "../entries/plain-call.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { activateCompiled } from "./revision.ts";
import { route, rulesInNamespace } from "./route.ts";
import { buildRuleSet, withRules } from "./rule-set.ts";

const config = parseConfig();
const EVERYTHING = resource("*/*", "*", { plural: "*", clusterScoped: true });
const compiled = (name, kind, fields) => activateCompiled({ name, match: [{ resource: kind }], ...fields }, config);
const [validate, mutate] = [() => [], () => {}];

const base = buildRuleSet([], config);
const RULES = [
  ...compiled("closed", kinds.Secret, { validate }),
  ...compiled("open", kinds.Secret, { validate, onError: "admit" }),
  ...compiled("wide", EVERYTHING, { validate }),
  ...compiled("set-closed", kinds.Secret, { mutate }),
  ...compiled("set-open", kinds.Secret, { mutate, onError: "admit" }),
  ...compiled("set-wide", EVERYTHING, { mutate }),
];
const ruleSet = withRules(base, RULES, config);

function rulesAt(path, kind = kinds.Secret) {
  const request = probeRequest({ resource: kind, operation: "CREATE", object: { metadata: { namespace: "a" } } });
  return route(ruleSet, path, request)?.rules.map(({ name }) => name);
}

test.each([
  ["/shared/older/validate/secrets", ["closed", "open", "wide"]],
  ["/shared/older/validate/wildcard", ["closed", "open", "wide"]],
  ["/validate/secrets", ["closed", "open", "wide"]],
  ["/validate/rules/open/secrets", ["open"]],
  ["/validate/rules/gone/secrets", ["closed", "open", "wide"]],
  ["/shared/older/mutate/secrets", ["set-closed", "set-open"]],
  ["/shared/older-fail/mutate/secrets", ["set-closed"]],
  ["/shared/older-ignore/mutate/secrets", ["set-open"]],
  ["/shared/older/mutate/wildcard", ["set-wide"]],
  ["/mutate/rules/gone/secrets", []],
  ["/shared/first-try-older/mutate/secrets", []],
])("another rule set's path %s runs %j", (path, names) => {
  expect(rulesAt(path)).toEqual(names);
});

test("a mutator that runs once does so in one entry, also as a plain call", () => {
  const condition = { name: "when", expression: "false" };
  const entries = ruleSet.entries.filter(({ phase }) => phase === "mutate");
  const plain = entries.map((entry) => asPlainCall({ ...entry, webhook: { matchConditions: [condition] } }));
  for (const registered of [entries, plain]) {
    const names: string[] = registered.flatMap(({ path }) => rulesAt(path));
    expect(names.toSorted()).toEqual(["set-closed", "set-open", "set-wide"]);
  }
});

test("the API server reinvokes no mutator that runs once, and still reinvokes those beside it", () => {
  const match = [{ resource: kinds.Secret }];
  const reinvokedAmong = (...all) =>
    withRules(
      base,
      all.flatMap(([name, traits]) => activateCompiled({ name, match, mutate }, config, traits)),
      config,
    )
      .entries.filter(({ webhook }) => webhook.reinvocationPolicy === "IfNeeded")
      .flatMap(({ rules }) => rules);
  expect(reinvokedAmong(["appends"], ["idempotent", { once: false }])).toEqual(["idempotent"]);
  expect(reinvokedAmong(["asks", { reinvoked: true }], ["idempotent", { once: false }])).toEqual([
    "idempotent",
    "asks",
  ]);
});

test("no path brings a Lease to a wildcard", () => {
  const leases = resource("coordination.k8s.io/v1", "Lease");
  const { path } = ruleSet.entries.find(({ name }) => name === "wildcard.shared.validate.gatehouse.dev");
  expect([rulesAt(path), rulesAt(path, leases)]).toEqual([["wide"], []]);
  expect(rulesAt("/shared/older/validate/wildcard", leases)).toBeUndefined();
});

test("a change lays out only its own resources again, and leaves the hash alone", () => {
  const next = withRules(base, [...RULES, ...compiled("more", kinds.Service, { validate })], config, ruleSet);
  const changed = [...next.targets].filter(([name, target]) => target !== ruleSet.targets.get(name));
  expect(changed.map(([name]) => name)).toEqual(["/validate/services"]);
  expect(next.hash).toBe(base.hash);
});

test("rules that read different versions of a kind get an entry for each", () => {
  const rules = ["v1", "v2", "v2"].flatMap((version, n) =>
    compiled(`r${n}`, resource(`a.test/${version}`, "Fig"), { validate }),
  );
  const entries = withRules(base, rules, config).entries.map(({ name, rules }) => [name, rules]);
  expect(Object.fromEntries(entries)).toEqual({
    "figs.a.test.shared.validate.gatehouse.dev": ["r0"],
    "v2.figs.a.test.shared.validate.gatehouse.dev": ["r1", "r2"],
  });
});

test("a write gets the rules for its namespace in their order, whether a rule names it or not", () => {
  const scopes = { shop: ["shop"], all: undefined, teams: ["team-*"], both: ["team-a", "shop"] };
  const rules = Object.entries(scopes).flatMap(([name, namespaces]) =>
    activateCompiled({ name, match: [{ resource: kinds.Secret }], validate }, config, { namespaces }),
  );
  const namesIn = (namespace) => rulesInNamespace(rules, { namespace }).map(({ name }) => name);
  expect(["shop", "team-a", "team-b", "blog", "shop"].map(namesIn)).toEqual([
    ["shop", "all", "both"],
    ["all", "teams", "both"],
    ["all", "teams"],
    ["all"],
    ["shop", "all", "both"],
  ]);
});
