import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { startDnsServer } from "../../../../test/hostnames/dns-server.ts";
import { startRig } from "../../../../test/hostnames/rig.ts";
import { Tenant } from "../../../../test/hostnames/tenant.ts";
import { DOMAIN_CLAIMS } from "../model/resources.ts";

const EAGER = { firstRetry: 50, longestRetry: 200, slowLookup: 100 };

let rig, dns, red, blue;
beforeAll(async () => {
  rig = await startRig(0);
  dns = await startDnsServer();
  [red, blue] = await Promise.all(["red", "blue"].map((namespace) => Tenant.create(rig.client, namespace)));
});
afterAll(async () => {
  await rig?.stop();
  dns?.close();
});
beforeEach(() => {
  dns.behaviour = () => 0;
});

function lead(timings = {}, settings = {}) {
  const domains = { verification: "DNS", resolvers: [dns.address], ...settings };
  const leader = rig.lead({ config: { clusterName: "prod", domains }, timings: { ...EAGER, ...timings } });
  onTestFinished(leader.stop);
  return leader;
}

const publish = (name, { namespace }) => dns.records.set(`_gatehouse.${name}`, [`gatehouse=prod/${namespace}`]);
const questionsAbout = (name) => dns.questions.filter((question) => question.endsWith(`.${name}`)).length;

async function prove(tenant, name, terms?) {
  publish(name, tenant);
  await tenant.claim(name, terms);
  await tenant.until(name, "Granted");
}

test("a Domain names the record that it needs, holds no claim without it, and is granted once it is there", async () => {
  lead();
  await red.claim("new.example");
  await red.until("new.example", "ProofMissing");
  expect((await red.condition("new.example")).message).toContain(
    'Create the TXT record _gatehouse.new.example with the value "gatehouse=prod/red"',
  );
  expect(await rig.client.get(DOMAIN_CLAIMS, { name: "new.example" })).toBeUndefined();

  dns.records.set("_gatehouse.new.example", ["v=spf1 -all", ["gatehouse=", "prod/red"]]);
  await red.until("new.example", "Granted");
  expect(await red.reason("new.example", "Verified")).toBe("ProofFound");
});

test("a record for another namespace or cluster proves nothing, and its Domain keeps nobody out", async () => {
  lead();
  dns.records.set("_gatehouse.theirs.example", ["gatehouse=staging/blue", "gatehouse=prod/blue-2"]);
  await blue.claim("theirs.example");
  await blue.until("theirs.example", "ProofMissing");
  await prove(red, "shop.theirs.example");
  await prove(red, "theirs.example");
  await blue.until("theirs.example", "NameTaken");
});

test("a delegated name, or one below the namespace's own, is never looked up", async () => {
  lead();
  await prove(red, "parent.example", { delegateTo: ["blue"] });
  await blue.claim("blue.parent.example");
  await red.claim("red.parent.example");
  await blue.until("blue.parent.example", "Granted");
  await red.until("red.parent.example", "Granted");
  expect(questionsAbout("blue.parent.example") + questionsAbout("red.parent.example")).toBe(0);
});

test("a lapse is reported, moves nothing, and clears", async () => {
  lead({ recheckInterval: 300 });
  await prove(red, "lapse.example");
  publish("lapse.example", blue);
  await blue.claim("lapse.example");
  await red.until("lapse.example", "ProofLapsed", "Verified");
  await blue.until("lapse.example", "NameTaken");
  expect(await red.reason("lapse.example")).toBe("Granted");

  publish("lapse.example", red);
  await red.until("lapse.example", "ProofFound", "Verified");
});

test("a failing resolver holds up a new Domain, and changes nothing about a granted one", async () => {
  lead({ recheckInterval: 300 });
  await prove(red, "steady.example");
  const before = await red.domain("steady.example");
  dns.behaviour = () => "fail";
  const asked = questionsAbout("steady.example");
  publish("unlucky.example", red);
  await red.claim("unlucky.example");
  await red.until("unlucky.example", "LookupFailed");
  await expect.poll(() => questionsAbout("steady.example")).toBeGreaterThan(asked + 4);
  expect(await red.domain("steady.example")).toEqual(before);

  dns.behaviour = () => 0;
  await red.until("unlucky.example", "Granted");
});

test("a lookup that is never answered times out", async () => {
  lead({}, { lookupTimeout: "200ms" });
  dns.behaviour = (name) => (name.endsWith("silent.example") ? "ignore" : 0);
  await red.claim("silent.example");
  await red.until("silent.example", "LookupFailed");
});

test("a zone that does not answer leaves room for the others", async () => {
  const { registry } = lead({}, { lookupConcurrency: 4, lookupTimeout: "10m" });
  dns.behaviour = (name) => (name.endsWith(".stuck.example") ? "ignore" : 0);
  const names = Array.from({ length: 8 }, (_, index) => `n${index}.stuck.example`);
  await Promise.all(names.map((name) => blue.claim(name)));
  for (const name of names) await blue.until(name, "Verifying");

  await prove(red, "lively.example");
  expect(new Set(dns.questions.filter((question) => question.endsWith(".stuck.example"))).size).toBe(2);
  expect(await registry.metrics()).toMatch(/^gatehouse_domain_lookups_total\{result="found"\} [1-9]/m);
  await Promise.all(names.map((name) => blue.giveUp(name)));
});

test("a new leader neither looks up nor rewrites what an earlier one decided", async () => {
  const first = lead();
  await prove(red, "settled.example");
  await red.claim("unproven.example");
  await red.until("unproven.example", "ProofMissing");
  await first.stop();

  const ever = 2 ** 30;
  const { client } = lead({ recheckInterval: ever, longestRetry: ever });
  await prove(red, "first.example");
  const asked = dns.questions.length;
  await prove(red, "second.example");
  expect(dns.questions.slice(asked)).toEqual(["_gatehouse.second.example"]);
  expect(questionsAbout("settled.example")).toBe(1);
  expect(client.writes.filter((write) => /settled|unproven/.test(write))).toEqual([]);
});
