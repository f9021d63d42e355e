// Namespaces race for the same names through three replicas.
//   npm run bench -- race [VARIANT]... [--rounds 1000] [--seed N]
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { SECOND } from "../../server/support/time.ts";
import { race, VARIANTS } from "../../test/hostnames/race.ts";
import { startRig } from "../../test/hostnames/rig.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, printTable } from "./support/report.ts";

const isVariant = (name: string): name is keyof typeof VARIANTS => Object.hasOwn(VARIANTS, name);

export async function run(args: string[]): Promise<boolean> {
  const options = { rounds: { type: "string", default: "1000" }, seed: { type: "string" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [rounds, seed] = [Number(values.rounds), Number(values.seed ?? randomInt(1_000_000))];
  const variants = positionals.length > 0 ? positionals : Object.keys(VARIANTS);
  if (!variants.every(isVariant) || ![rounds - 1, seed].every((value) => Number.isInteger(value) && value >= 0)) {
    console.error(`usage: npm run bench -- race [${Object.keys(VARIANTS).join(" | ")}]... [--rounds N] [--seed N]`);
    process.exit(2);
  }

  console.log(`Seed ${seed}. ${describeMachine()}`);
  const rows = [];
  let met = true;
  for (const variant of variants) {
    const rig = await startRig(3);
    const startedAt = performance.now();
    const tally = await race(rig, variant, rounds, seed).finally(rig.stop);
    const problems = [...tally.shared, ...tally.unfinished];
    console.log([`${variant}: ${problems.length} problems`, ...problems].join("\n  "));
    met &&= problems.length === 0;
    rows.push({
      Variant: variant,
      Rounds: figure(tally.rounds),
      Admitted: figure(tally.admitted),
      Refused: figure(tally.refused),
      "Admitted after deletion": figure(tally.slippedIn),
      "Two namespaces admitted": figure(tally.shared.length),
      "No single winner": figure(tally.unfinished.length),
      Seconds: figure((performance.now() - startedAt) / SECOND),
    });
  }
  printTable(rows);
  return met;
}
