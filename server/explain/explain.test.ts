// EXPLAIN_CONFIGS and EXPLAIN_SEED try other samples.
import { expect, test } from "vitest";
import { verdictOf } from "../engine/decision.ts";
import { admit } from "../offline/admit.ts";
import { stateOf } from "../rules/state.ts";
import { deadOverrides } from "../ruleset/dead-overrides.ts";
import { matchesGlob } from "../support/glob.ts";
import { explain } from "./explain.ts";
import { aboutKind, aboutManifest } from "./question.ts";
import { calls, CLUSTER, load, NAMESPACES, POLICY, samples } from "./testing/samples.ts";

const COUNT = Number(process.env["EXPLAIN_CONFIGS"] ?? 1000);
const SEED = Number(process.env["EXPLAIN_SEED"] ?? 1);

const state = stateOf(CLUSTER);

/** docs/scope.md, written out again with none of the engine's code. */
function byTheManual(config, rule: string, { written: { kind, metadata }, user }) {
  const env = NAMESPACES[metadata.namespace];
  const tests = {
    namespaces: (globs) => globs.some((glob) => matchesGlob(glob, metadata.namespace)),
    namespaceLabels: ({ matchLabels }) => (matchLabels?.env ?? "prod") === env,
    names: () => metadata.name === "web",
    kinds: (kinds) => kinds.includes(kind),
    labels: () => metadata.labels.tier === "front",
    groups: () => user.groups.includes("sre"),
    clusterRoles: () => user.username === "ada",
    containers: () => true,
  };
  const own = config.rules[rule] ?? (rule === POLICY ? { mode: "enforce" } : undefined);
  const matching = config.overrides
    .map((override) => ({ ...override, item: override.rules[0].split("/") }))
    .filter(({ item: [name] }) => (own ? matchesGlob(name, rule) : name === rule))
    .filter(({ where }) => Object.entries(where).every(([key, value]) => tests[key](value)));
  const whole = matching.filter(({ item, where }) => !item[1] && !where.containers);
  const [first] = whole;
  const giver =
    first && !first.options && (first.mode ?? first.onError)
      ? whole.find((one) => one.options && one.mode !== "off")
      : first;
  const modeOf = (code: string, container?: string) =>
    matching.find((one) => {
      if (whole.includes(one)) return one === first && one.mode;
      return (
        (one.item[1] ?? code) === code &&
        (!one.where.containers || matchesGlob(one.where.containers[0], container ?? ""))
      );
    })?.mode ??
    own?.mode ??
    "off";
  return { options: giver?.options ?? {}, modeOf };
}

const DEFAULTS = {
  small: { most: 1, note: "" },
  "pod-security": { level: "baseline", version: "latest", userNamespaces: false },
};

function containersBehind({ rule, field }, { spec }): (string | undefined)[] {
  if (rule === POLICY)
    return spec.containers.filter((one) => JSON.stringify(one).includes("PTRACE")).map(({ name }) => name);
  return [["app", "sidecar"][Number(/containers\[(\d)/.exec(field)?.[1])]];
}

const strictest = (modes) => ["enforce", "warn", "audit", "off"].find((mode) => modes.includes(mode));

async function decided(question, ruleSet) {
  calls.clear();
  const decision = await admit(ruleSet, question, state);
  return { decision, ran: Object.fromEntries(calls) };
}

const outline = ({ decision, ran }) => [ran, decision.violations, decision.patch];

test(
  `on ${COUNT} Configs and writes, explain lists what the engine runs`,
  { timeout: 60_000 + 300 * COUNT },
  async () => {
    const seen = { layered: 0, narrowed: 0, leftOut: 0, refused: 0, dead: 0, all: 0, some: 0, none: 0 };
    for (const { config: written, hasPolicy, writes } of samples(COUNT, SEED, 1)) {
      const [write] = writes;
      const context = JSON.stringify({ written, hasPolicy, write });
      const { config, ruleSet } = load(written, hasPolicy);
      const asker = { namespace: write.written.metadata.namespace, user: write.user };
      const question = aboutManifest(write.written, ruleSet, asker);
      const { rules, leftOut, outage } = await explain(question, ruleSet, config, state);
      const { decision, ran } = await decided(question, ruleSet);

      expect(decision.failures, context).toEqual([]);
      expect(Object.fromEntries(rules.map(({ rule, options }) => [rule, options])), context).toEqual(ran);
      expect([...rules, ...leftOut].map(({ rule }) => rule).toSorted(), context).toEqual(
        ruleSet.known.map(({ name }) => name).toSorted(),
      );
      for (const { rule, options } of rules) {
        expect(options, context).toEqual({ ...DEFAULTS[rule], ...byTheManual(written, rule, write).options });
      }
      for (const violation of decision.violations) {
        const { mode, narrow } = rules.find(({ rule }) => rule === violation.rule);
        const explained = (container = "") =>
          narrow.find(
            ({ codes, where }) =>
              (codes?.includes(violation.code) ?? true) && matchesGlob(where.containers?.[0] ?? "*", container),
          )?.mode ?? mode;
        const { modeOf } = byTheManual(written, violation.rule, write);
        const behind = containersBehind(violation, write.written);
        expect(violation.mode, context).toBe(strictest(behind.map(explained)));
        expect(violation.mode, context).toBe(strictest(behind.map((container) => modeOf(violation.code, container))));
        if (violation.mode !== mode) seen.narrowed++;
      }

      // So every skipIf is sound: the API server lets through nothing that a rule which fails closed would refuse.
      const failsClosed = ({ rule }) => rules.find((one) => one.rule === rule).onError === "refuse";
      if (verdictOf({ violations: decision.violations.filter(failsClosed), failures: [] }) === "refused") {
        expect(outage.survive, context).toBe("none");
        seen.refused++;
      }
      const [ofKind] = aboutKind(question.resource.kind, ruleSet, { namespace: asker.namespace });
      const general = (await explain(ofKind, ruleSet, config, state)).outage;
      if (general.survive !== "some") expect(outage.survive, context).toBe(general.survive);
      expect(
        [...outage.callers, ...general.callers].map((caller) => caller.for),
        context,
      ).not.toContain("too-large");

      const dead = deadOverrides(ruleSet.known, config, false).flatMap(
        (line) => /overrides\[(\d)\] can never/.exec(line)?.[1] ?? [],
      );
      if (dead.length > 0) {
        const without = load(
          { ...written, overrides: written.overrides.filter((_, index) => !dead.includes(String(index))) },
          hasPolicy,
        );
        expect(outline(await decided(question, without.ruleSet)), context).toEqual(outline({ decision, ran }));
        seen.dead++;
      }
      seen[general.survive]++;
      seen.layered += Number(
        rules.some(({ override, optionsFrom }) => optionsFrom !== undefined && optionsFrom !== override),
      );
      seen.leftOut += Number(leftOut.some(({ override }) => override !== undefined));
    }
    for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(COUNT / 200);
    if (process.env["EXPLAIN_CONFIGS"]) console.log(seen);
  },
);
