import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSystem } from "../../test/system.ts";
import { pathOf } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";

const BUGS = {
  timer: "is not valid JSON",
  rejection: "nobody awaited this",
  exit: "it called process.exit",
  heap: /it used more than 128Mi|it held its thread/,
  regex: "it held its thread",
  loop: "it held its thread",
};

let system;
beforeAll(async () => {
  const modules = [fileURLToPath(new URL("../../test/modules/buggy.ts", import.meta.url))];
  system = await startSystem({ config: { modules, domains: { enabled: false } }, controllers: 1 });
  for (const name of ["bystander", ...Object.keys(BUGS)])
    await system.client.create(kinds.Namespace, { metadata: { name } });
});
afterAll(() => system?.stop());

async function create(kind, namespace, fields = {}) {
  const body = { metadata: { generateName: "test-" }, ...fields };
  const reply = await system.client.send({
    method: "POST",
    path: pathOf(kind, { namespace }),
    query: { dryRun: "All" },
    body,
  });
  return { status: reply.status, message: reply.body.message };
}

test.each(Object.entries(BUGS))(
  "%s, set off again and again under load, fails only its own writes",
  async (bug, reason) => {
    const changes = [];
    const note = () => changes.push(system.replicas.members.map(({ ready }) => ready));
    system.replicas.on("change", note).on("crash", note);

    const replies = [];
    let isRunning = true;
    const writers = [
      [kinds.ConfigMap, "bystander"],
      [kinds.ConfigMap, "bystander"],
      [kinds.ServiceAccount, "bystander"],
      [kinds.ServiceAccount, bug],
    ].map(async ([kind, namespace]) => {
      while (isRunning) replies.push(await create(kind, namespace));
    });

    const setOff = () => create(kinds.ConfigMap, bug, { data: { bug } });
    const offending = [await setOff(), ...(await Promise.all([setOff(), setOff(), setOff()]))];
    const goal = replies.length + 20;
    await expect.poll(() => replies.length).toBeGreaterThan(goal);
    isRunning = false;
    await Promise.all(writers);
    system.replicas.off("change", note).off("crash", note);

    expect(replies.filter(({ status }) => status !== 201)).toEqual([]);
    expect(changes).toEqual([]);
    expect(offending[0].message).toMatch(reason);
    for (const reply of offending)
      expect(reply).toEqual({ status: 500, message: expect.stringContaining('rule "buggy" failed') });
    for (const namespace of ["bystander", bug]) {
      expect(await create(kinds.ConfigMap, namespace, { data: { forbidden: "yes" } })).toMatchObject({ status: 403 });
    }
  },
);

test("the replicas' metrics say which rule it was", async () => {
  const scrape = async ({ metricsPort }) => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  const metrics = (await Promise.all(system.replicas.members.map(scrape))).join("");
  expect(metrics).toMatch(/^gatehouse_rule_faults_total\{rule="buggy",cause="stall"\} [1-9]/m);
  expect(metrics).toMatch(/^gatehouse_rule_isolated\{rule="buggy"\} 1/m);
  expect(metrics).toMatch(/^gatehouse_worker_restarts_total [1-9]/m);
  expect(metrics).toMatch(/^gatehouse_rule_seconds_total\{rule="neighbour"\} \d/m);
  expect(metrics).not.toMatch(/^gatehouse_rule_faults_total\{rule="(neighbour|accounts)".*\} [1-9]/m);
});
