// What `gatehouse check` makes of hostnames, under Configs that say little about them.
import { expect, test } from "vitest";
import { loadRuleSet, parseConfig } from "../../../test/config.ts";
import { domain, ingress, within } from "../../../test/hostnames/objects.ts";
import { parseManifests } from "../../manifests/parse.ts";
import { checkManifests, schemasOf } from "../../offline/check.ts";

async function check(written, objects) {
  const config = parseConfig(written);
  const ruleSet = await loadRuleSet(config);
  const text = objects.map((object) => JSON.stringify(object)).join("\n---\n");
  const manifests = parseManifests(Buffer.from(`---\n${text}`), "input.yaml", schemasOf(ruleSet));
  const { results } = await checkManifests(manifests, { ruleSet, config, user: {}, namespace: "default", old: [] });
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
