import { expect, test } from "vitest";
import { SPARES_CONTROL_PLANE } from "../../entries/wildcard.ts";
import { ownEntry, sharedEntry } from "../testing/scripted-replica.ts";
import { planRegistration } from "./plan.ts";
import { offersAmong } from "./survey.ts";
import { toWebhook } from "./webhooks.ts";

const CONNECTION = { service: { namespace: "n", name: "s" }, caBundle: "" };
const OPEN = { failurePolicy: "Ignore" };

const [a, b, c] = ["a", "b", "c"].map((rule) => ownEntry(rule, "figs"));
const shared = (rules, settings) => sharedEntry([...rules], "figs", settings);
const [ab, abc, onlyA, openB] = [shared("ab"), shared("abc"), shared("a"), shared("b", OPEN)];
const kiwis = sharedEntry(["k"], "kiwis");
const wildcard = sharedEntry(["a", "b"], "wildcard", { matchConditions: [SPARES_CONTROL_PLANE] });

const [AB, ABC, B_FAILS_OPEN, C_APART, B_APART, NONE] = [[ab], [abc], [onlyA, openB], [ab, c], [onlyA, b], []];

function pathsAfter(registered, offers, blocked) {
  const { kept, wanted } = planRegistration({
    offers,
    registered: registered.map((entry) => toWebhook(entry, CONNECTION)),
    blocked: new Set(blocked.map(({ path }) => path)),
  });
  return pathsOf([...kept.map(({ clientConfig }) => clientConfig.service), ...wanted]);
}
const pathsOf = (entries) => entries.map(({ path }) => path).toSorted();

test.each([
  // What happens, registered, offers, blocked, and what is registered next.
  ["a first install shares", [], [AB, AB], [], [ab]],
  ["an upgrade ends in one swap", [a, b], [AB, AB], [], [ab]],
  ["the swap waits for the probe", [a, b], [AB, AB], [ab], [a, b]],
  ["the swap waits for the replicas to agree", [a, b], [AB, ABC], [], [a, b]],
  ["an install in mid-rollout registers one replica's entry", [], [AB, ABC], [], [ab]],
  ["a new entry on which replicas differ fails closed", [], [B_FAILS_OPEN, AB], [], [ab]],
  ["an outage removes nothing", [ab], [], [], [ab]],
  ["a new rule waits for every replica", [ab], [ABC, AB], [], [ab]],
  ["so does a new resource", [ab], [[ab, kiwis], AB], [], [ab]],
  ["a new rule is registered when all have it", [ab], [ABC, ABC], [], [abc]],
  ["a removed rule stays while one has it", [abc], [AB, ABC], [], [abc]],
  ["the last rule stays while one has it", [ab], [NONE, AB], [], [ab]],
  ["the last rule takes the entry with it", [ab], [NONE, NONE], [], []],
  ["a change of failure policy waits for every replica", [ab], [B_FAILS_OPEN, AB], [], [ab]],
  ["a change of failure policy is one write", [ab], [B_FAILS_OPEN], [], [onlyA, openB]],
  ["a rule does not leave one entry before it can join the other", [ab], [B_FAILS_OPEN], [openB], [ab]],
  ["nor on its way back", [onlyA, openB], [AB], [ab], [onlyA, openB]],
  ["nor on its way to an entry of its own", [ab], [B_APART], [b], [ab]],
  ["nor on its way to the wildcard", [ab], [[wildcard]], [wildcard], [ab]],
  ["also where another rule stays behind", [abc], [[shared("c"), wildcard]], [wildcard], [abc]],
  ["nor from it", [wildcard], [AB], [ab], [wildcard]],
  ["a blocked entry of one rule leaves the shared one alone", [ab], [C_APART], [c], [ab]],
  ["a blocked shared entry does not stall a rule's own", [onlyA], [C_APART], [ab], [onlyA, c]],
  ["a blocked entry does not stall another resource", [ab], [[abc, kiwis]], [abc], [ab, kiwis]],
])("%s", (_, registered, offers, blocked, expected) => {
  expect(pathsAfter(registered, offers, blocked)).toEqual(pathsOf(expected));
});

const fixed = (replica, ruleSet) => ({ replica, ruleSet });
const changing = (replica, ruleSet) => ({ replica, ruleSet, revisions: [] });

test.each([
  ["all, if their rules are fixed", [fixed("a", "old"), fixed("b", "old")], true, "ab"],
  ["none, while one of those is silent", [fixed("a", "old")], false, ""],
  ["one, if their rules change and their hashes agree", [changing("a", "new"), changing("b", "new")], true, "a"],
  ["one with the proved hash, in a rollout", [changing("a", "new"), changing("b", "old")], true, "b"],
  ["one with the proved hash, while another is silent", [changing("a", "old")], false, "a"],
  ["none with a new hash, while another is silent", [changing("a", "new")], false, ""],
])("of the replicas, registration follows %s", (_, advertisements, isComplete, expected) => {
  expect(
    offersAmong(advertisements, isComplete, "old")
      .map(({ replica }) => replica)
      .join(""),
  ).toBe(expected);
});
