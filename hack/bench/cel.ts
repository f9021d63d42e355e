// What a policy's CEL costs beside parsing the Pod that it reads, and how long the costliest expressions can run.
import { CostError, kubernetes } from "../../server/cel/cel.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { typicalPod } from "./support/typical-pod.ts";

const ORDINARY = {
  "a label": "has(object.metadata.labels) && 'team' in object.metadata.labels",
  "every container": `(object.spec.containers + object.spec.?initContainers.orValue([]))
    .all(c, !c.?securityContext.?privileged.orValue(false) && !c.image.endsWith(':latest'))`,
  "a pattern": "object.spec.containers.all(c, c.image.matches('^[a-z0-9./-]+[:@].+$'))",
  "a quantity":
    "object.spec.containers.all(c, quantity(c.?resources.?limits.?memory.orValue('0')).isLessThan(quantity('4Gi')))",
};

const forever = (body: string) => `object.items.all(a, object.items.all(b, ${body}))`;
const COSTLY = {
  loops: forever("a + b >= 0"),
  errors: forever("object.missing"),
  maps: forever("{a: b}.size() == 1"),
  patterns: forever("!object.text.matches('(a|b)*a[ab]{20}c')"),
  searches: forever("object.text.findAll('a.*c|a').size() > 0"),
  "new patterns": forever("!'a'.matches('(?i)\\\\pL\\\\pL' + string(b))"),
  strings: forever("object.text.replace('', '-') != ''"),
  addresses: forever("string(ip('2001:db8::1')) != ''"),
  times: forever("timestamp(b).getHours('Asia/Tokyo') >= 0"),
  formats: forever("'%s'.format([[double(b), duration('1s')]]) != ''"),
};

const ROUNDS = 20_000;

/** In microseconds of CPU. */
function timeOf(rounds: number, work: () => unknown): number {
  const before = process.cpuUsage();
  for (let round = 0; round < rounds; round++) work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / rounds;
}

const warmTimeOf = (work: () => unknown) => Math.min(timeOf(ROUNDS, work), timeOf(ROUNDS, work));

export async function run(): Promise<boolean> {
  const environment = kubernetes.extend({ variables: { object: "dyn" } });
  const pod = typicalPod("web", "shop");
  const json = JSON.stringify(pod);
  const parsing = warmTimeOf(() => JSON.parse(json));
  const ordinary = Object.entries(ORDINARY).map(([name, source]) => {
    const program = environment.compile(source);
    return { name, time: warmTimeOf(() => program.evaluate({ object: pod })) };
  });

  const items = Array.from({ length: 5000 }, (_, index) => index);
  const text = items
    .map((item) => item.toString(2))
    .join("")
    .slice(0, 5000)
    .replaceAll("0", "a")
    .replaceAll("1", "b");
  const costly = Object.entries(COSTLY).map(([name, source]) => {
    const program = environment.compile(source);
    const time = timeOf(1, () => {
      try {
        program.evaluate({ object: { items, text } });
      } catch (error) {
        if (!(error instanceof CostError)) throw error;
      }
    });
    return { name, time };
  });

  console.log(describeMachine());
  printTable(ordinary.map(({ name, time }) => ({ Checks: name, µs: figure(time, 2) })));
  printTable(costly.map(({ name, time }) => ({ "Reaches the cost limit by": name, ms: figure(time / 1000) })));
  const slowest = Math.max(...ordinary.map(({ time }) => time));
  return judge([{ what: "The slowest ordinary check, over parsing its Pod", value: slowest / parsing, atMost: 1 }]);
}
