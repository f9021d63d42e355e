import fc from "fast-check";
import { START_TIMEOUT } from "../../server/dev/wait.ts";
import { DOMAIN_CLAIMS, ROUTING_KINDS } from "../../server/features/hostnames/model/resources.ts";
import { messageOf } from "../../server/support/errors.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import type { Leader, Rig } from "./rig.ts";
import { Tenant } from "./tenant.ts";

const LAG = 2 * SECOND;

/** A lagging replica is up to two lags behind, as the end of each watch is late too. The rest is for a busy machine. */
const TIMINGS = { grace: 2 * LAG + 3 * SECOND, routeWatchSeconds: 2 };

interface Variant {
  /** How late the watches of each leader, and of each replica, are. */
  leaders: number[];
  replicas: number[];
  /** How many rounds run at a time, each on its own names. Rounds that mostly wait can be many. */
  together: number;
  play: (round: Round) => Promise<void>;
}

/** The replicas share this process. Hundreds of first handshakes at once would use up the calls' timeouts. */
const RAMP = 150;

export const VARIANTS = {
  plain: { leaders: [0], replicas: [0, 0, 0], together: 4, play: contest },
  "two-leaders": { leaders: [0, 0], replicas: [0, 0, 0], together: 4, play: contest },
  "delayed-watch": { leaders: [LAG], replicas: [0, LAG / 2, LAG], together: 40, play: contest },
  deletion: { leaders: [0, LAG], replicas: [0, LAG / 2, LAG], together: 60, play: deletion },
} satisfies Record<string, Variant>;

export interface Tally {
  rounds: number;
  admitted: number;
  refused: number;
  /** The rounds in which two namespaces were admitted. */
  shared: string[];
  /** The rounds that did not end with exactly one holder who could use the name, or in which a call failed. */
  unfinished: string[];
  /** Of the routes that raced their Domain's deletion, how many got in. */
  slippedIn: number;
}

const NAMESPACES = Array.from({ length: 8 }, (_, index) => `racer-${index}`);

/** A replica only counts the Domains of a large namespace, and these rounds are to race through its lists. */
const ROUNDS_IN_A_NAMESPACE = 20;
const inRound = (namespace: string, round: number) => `${namespace}-${Math.floor(round / ROUNDS_IN_A_NAMESPACE)}`;

/** All the names of a round are in one line of descent, so any two of its namespaces conflict. */
const PREFIXES = ["", "a.", "b.a."];

const script = fc.record({
  participants: fc.uniqueArray(
    fc.record({
      namespace: fc.constantFrom(...NAMESPACES),
      prefix: fc.constantFrom(...PREFIXES),
      kind: fc.constantFrom(...ROUTING_KINDS),
    }),
    { minLength: 2, maxLength: 8, size: "max", selector: ({ namespace }) => namespace },
  ),
  /** How long after its Domain's deletion a route is written. It straddles what the slowest replica knows. */
  delay: fc.oneof(fc.integer({ min: 0, max: 20 }), fc.integer({ min: 0, max: 1.5 * LAG })),
});

interface Participant {
  tenant: Tenant;
  name: string;
  /** Writes an object for a hostname, and says whether it was admitted. */
  serve(hostname: string): Promise<boolean>;
  stopServing(hostname: string): Promise<void>;
}

interface Round {
  rig: Rig;
  leaders: Leader[];
  participants: Participant[];
  /** A hostname that every participant's name covers. */
  host: string;
  delay: number;
  /** The namespaces that have an admitted object. */
  serving: Set<string>;
  tally: Tally;
}

/** Plays the rounds on a rig with three replicas and no leader. It judges only by the API server's answers. */
export async function race(rig: Rig, name: keyof typeof VARIANTS, rounds: number, seed: number): Promise<Tally> {
  const variant: Variant = VARIANTS[name];
  for (let round = 0; round < rounds; round += ROUNDS_IN_A_NAMESPACE) {
    await Promise.all(NAMESPACES.map((namespace) => Tenant.create(rig.client, inRound(namespace, round))));
  }
  for (const [index, { client }] of rig.replicas.entries()) client.lag = variant.replicas[index] ?? 0;
  const leaders = variant.leaders.map((lag) => rig.lead({ lag, timings: TIMINGS }));
  const tally: Tally = { rounds: 0, admitted: 0, refused: 0, shared: [], unfinished: [], slippedIn: 0 };

  const scripts = fc.sample(script, { seed, numRuns: rounds, unbiased: true }).entries();
  async function playOn() {
    for (const [index, { participants: parts, delay }] of scripts) {
      const zone = `${name}-${seed}-${index}.example`;
      const serving = new Set<string>();
      const participants = parts.map(({ namespace, prefix, kind }): Participant => {
        const tenant = new Tenant(rig.client, inRound(namespace, index));
        async function serve(hostname: string) {
          const admitted = (await tenant.serve(hostname, kind)) === "admitted";
          tally[admitted ? "admitted" : "refused"]++;
          if (admitted && serving.add(tenant.namespace).size > 1)
            tally.shared.push(`${zone}: ${[...serving].join(" and ")}`);
          return admitted;
        }
        return { tenant, name: prefix + zone, serve, stopServing: (hostname) => tenant.stopServing(hostname, kind) };
      });
      await variant
        .play({ rig, leaders, participants, host: `www.b.a.${zone}`, delay, serving, tally })
        .catch((error: unknown) => tally.unfinished.push(`${zone}: ${messageOf(error)}`));
      tally.rounds++;
    }
  }
  await Promise.all(Array.from({ length: variant.together }, (_, lane) => pause(lane * RAMP).then(playOn)));
  await Promise.all(leaders.map((leader) => leader.stop()));
  return tally;
}

/** Everybody claims at the same instant, and writes a route straight away. */
async function contest(round: Round): Promise<void> {
  await finish(round.participants, await claimAndServe(round.participants, round.host));
}

/** The holder deletes its Domain and writes a route, while the others go for the name. */
async function deletion({ rig, leaders, participants, host, delay, serving, tally }: Round): Promise<void> {
  const [holder, ...rivals] = participants as [Participant, ...Participant[]];
  await holder.tenant.claim(holder.name);
  await eventually("the holder can use its name", async () => (await holder.tenant.tryServing(host)) === "admitted");

  const [slippedIn, claimants] = await Promise.all([
    pause(delay).then(() => holder.serve(host)),
    holder.tenant.giveUp(holder.name).then(() => claimAndServe(rivals, host)),
  ]);

  if (slippedIn) {
    tally.slippedIn++;
    const claim = () => rig.client.get(DOMAIN_CLAIMS, { name: holder.name });
    const isHeld = () => leaders.some((leader) => leader.isHolding(holder.name));
    const isLost = async () => (await claim())?.spec.namespace !== holder.tenant.namespace;
    await eventually("the grace period is over", async () => isHeld() || (await isLost()));
    await Promise.all(rivals.map((rival) => rival.serve(`late.${host}`)));
    if (await isLost()) throw new Error("the claim was deleted while a route used it");
    serving.delete(holder.tenant.namespace);
    await holder.stopServing(host);
  }

  // A replica that had yet to see the deletion may have refused every rival's Domain.
  const [first] = rivals as [Participant];
  if (claimants.length === 0) {
    await eventually("a rival may ask", async () => (await first.tenant.claim(first.name)) === "admitted");
  }
  await finish(participants, claimants.length > 0 ? claimants : [first]);
}

/** Returns those whose Domain was stored. */
async function claimAndServe(participants: Participant[], host: string): Promise<Participant[]> {
  const stored = await Promise.all(
    participants.map(async (participant) => {
      const outcome = await participant.tenant.claim(participant.name);
      await participant.serve(host);
      return outcome === "admitted" ? [participant] : [];
    }),
  );
  return stored.flat();
}

/** Waits for a verdict on every Domain. Then everybody tries again, and the one winner must get in. */
async function finish(participants: Participant[], claimants: Participant[]): Promise<void> {
  let winners: Participant[] = [];
  await eventually("every Domain is decided, and one is granted", async () => {
    const reasons = await Promise.all(claimants.map(({ tenant, name }) => tenant.reason(name)));
    winners = claimants.filter((_, index) => reasons[index] === "Granted");
    return winners.length > 0 && !reasons.includes(undefined);
  });

  // A lagging replica may run out of time while it waits to see the grant, so a winner may need a second try.
  const keepsTrying = async (winner: Participant) => {
    for (let tries = 0; tries < 3; tries++) if (await winner.serve(winner.name)) return;
    throw new Error("the winner cannot use its name");
  };
  await Promise.all(participants.map((it) => (winners.includes(it) ? keepsTrying(it) : it.serve(it.name))));
  if (winners.length > 1) throw new Error(`${winners.length} Domains were granted`);
}

/** Polls less and less often, since many rounds wait at once. A call that fails ends the round. */
async function eventually(what: string, holds: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + START_TIMEOUT;
  for (let wait = 25; !(await holds()); wait = Math.min(2 * wait, SECOND)) {
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await pause(wait);
  }
}
