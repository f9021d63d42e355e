// What `gatehouse check` makes of hostnames.
import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../../test/config.ts";
import { annotated, domain, ingress, within } from "../../../test/hostnames/objects.ts";
import { parseManifests } from "../../manifests/parse.ts";
import { checkManifests, schemasOf } from "../../offline/check.ts";

/** The violations of applying some objects to a cluster that holds the stored ones, which stay. */
async function check(written, objects, stored = []) {
  const config = parseConfig(written);
  const ruleSet = await loadRuleSet(config);
  function read(some) {
    const text = some.map((object) => `---\n${JSON.stringify(object)}\n`).join("");
    return parseManifests(Buffer.from(text), "input.yaml", schemasOf(ruleSet));
  }
  const options = { ruleSet, config, user: {}, namespace: "default", old: read(stored).manifests };
  const { results } = await checkManifests(read([...stored, ...objects]), options);
  return results.flatMap(({ violations }) => violations.map(({ mode, code }) => `${mode} ${code}`));
}

const SHOP = ingress(["shop.example.com"]);
const CATCH_ALL = ingress([undefined]);

test.for([
  ["an unclaimed name is admitted", [SHOP], []],
  ["a rule with no host gets a warning", [CATCH_ALL], ["warn ingress-rule"]],
  ["a claimed name is refused", [within("owner", domain("shop.example.com")), SHOP], ["enforce taken"]],
])("with a Config that is about other things, %s", async ([, objects, expected]) => {
  expect(await check({ rules: { "pinned-images": { mode: "audit" } } }, objects)).toEqual(expected);
});

const zone = (namespace, terms) => within(namespace, { ...domain(""), spec: { domainName: "example.com", ...terms } });

test.for([
  ["is refused", {}, ["enforce host-in-use"]],
  ["passes with DNS proof", { domains: { verification: "DNS" } }, []],
  ["passes from a platform namespace", { platformNamespaces: ["zoo"] }, []],
])("a Domain that offers to share a zone which another serves %s", async ([, config, expected]) => {
  expect(await check(config, [zone("zoo", { sharedWith: ["team-a"] })], [SHOP])).toEqual(expected);
});

test("a new Domain and a new Ingress of a namespace that it shares with pass together", async () => {
  expect(await check({}, [SHOP, zone("zoo", { sharedWith: ["team-a"] })])).toEqual([]);
});

test("the namespace that delegated a name can claim above it, and no other", async () => {
  const delegate = annotated({ "gatehouse.dev/delegated-by": "zoo" }, domain("shop.example.com"));
  const terms = { delegateTo: ["team-a"] };
  const www = within("third", ingress(["www.example.com"]));
  expect(await check({}, [zone("zoo", terms), www], [delegate])).toEqual(["enforce taken"]);
  expect(await check({}, [zone("third", terms)], [delegate])).toEqual(["enforce covers-taken"]);
});

test("unclaimed: Deny also refuses a rule with no host, which would get every unclaimed name", async () => {
  const domains = { unclaimed: "Deny" };
  expect(await check({ domains }, [SHOP])).toEqual(["enforce unclaimed"]);
  expect(await check({ domains }, [CATCH_ALL])).toEqual(["enforce ingress-rule"]);
  const rules = { "hostname-required": { mode: "warn" } };
  expect(await check({ domains, rules }, [CATCH_ALL])).toEqual(["warn ingress-rule"]);
});
