// What `signed-images` adds to creating a Pod: once its digest is verified, and the first time, beside `cosign verify`.
//   npm run bench -- signatures [--rounds 15] [--images 15]
import { parseArgs } from "node:util";
import { kinds } from "../../server/kube/kinds.ts";
import type { KubeObject } from "../../server/kube/object.ts";
import { dryRunOn, verdictOf } from "../../test/load/writers.ts";
import { ALICE, CAN_SIGN, startRig } from "../../test/signatures/rig.ts";
import { ISSUER } from "../../test/signatures/sigstore.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine } from "./support/machine.ts";
import { bypassForwarder, countReviews } from "./support/replica.ts";
import { figure, judge, median, printTable, quantile } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";
import { typicalPod } from "./support/typical-pod.ts";

const WRITES_IN_A_ROUND = 100;
const WARM_UP_ROUNDS = 3;

/**
 * Each has a namespace of its own. The trivial validator is called for a host that it cannot tell by CEL.
 * A mutator is called for every Pod, so that it is called again after an injector, and `signed-images` has one.
 */
const WAYS = ["trivial", "trivial-pair", "signed"] as const;
const CALLS = 1 + 2 + 2;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function run(args: string[]): Promise<boolean> {
  const count = { type: "string", default: "15" } as const;
  const { values } = parseArgs({ args, options: { rounds: count, images: count } });
  const [roundCount, imageCount] = [Number(values.rounds), Number(values.images)];
  if (![roundCount, imageCount].every((one) => Number.isInteger(one) && one > 0))
    throw new Error("--rounds and --images take a whole number from 1");
  if (!CAN_SIGN) throw new Error("this needs cosign and docker-registry, which npm test installs");

  return withLifetime(async (lifetime) => {
    const rig = await startRig();
    lifetime.onStop(() => rig.stop());
    const images = [];
    for (let index = 0; index < imageCount; index++) images.push((await rig.signed(`app-${index}`)).pinned);

    const { host } = rig.registry;
    const only = (rule: string, namespace: string, options: object) => ({
      rules: [rule],
      where: { namespaces: [namespace] },
      mode: "enforce" as const,
      options: { ...options },
    });
    const overrides = [
      only("allowed-registries", "trivial", { registries: ["registry.example.com"] }),
      only("allowed-registries", "trivial-pair", { registries: ["registry.example.com"] }),
      only("default-resources", "trivial-pair", {}),
      only("signed-images", "signed", { images: [host], keyless: [{ issuer: ISSUER, subject: ALICE }] }),
    ];
    const config = { signatures: { trustedRoot: rig.sigstore.trustedRoot }, overrides };
    const system = await startSystem({ config, replicas: 1, controllers: 1, durable: true });
    lifetime.onStop(system.stop);
    const { client } = system;
    await bypassForwarder(system);
    for (const name of WAYS) {
      await client.create(kinds.Namespace, { metadata: { name } });
      await client.create(kinds.ServiceAccount, { metadata: { name: "default", namespace: name } });
    }
    // Its probes would count as calls.
    await system.controllers.stop();

    let serial = 0;
    const create = (namespace: string, image: string) =>
      client.create<KubeObject>(kinds.Pod, typicalPod(`pod-${serial++}`, namespace, { image }));
    const unsigned = typicalPod("unsigned", "signed", { image: (await rig.registry.push("unsigned")).pinned });
    const inDoubt = (images[0] ?? "").replace(host, "Registry.example.com");

    const first = { ours: [] as number[], cosign: [] as number[] };
    const flags = [
      "--trusted-root",
      rig.trustedRoot,
      "--certificate-identity",
      ALICE,
      "--certificate-oidc-issuer",
      ISSUER,
    ];
    let cosignFailures = 0;
    await create("trivial", inDoubt);
    for (const image of images) {
      first.ours.push(await timed(() => create("signed", image)));
      first.cosign.push(
        await timed(async () => (cosignFailures += Number((await rig.cosign(["verify", ...flags, image])).code !== 0))),
      );
    }

    const imageOf = { trivial: inDoubt, "trivial-pair": inDoubt, signed: images[0] ?? "" };
    const before = await countReviews(system);
    const rounds: Record<(typeof WAYS)[number], number[]>[] = [];
    for (let round = -WARM_UP_ROUNDS; round < roundCount; round++) {
      const times = { trivial: [] as number[], "trivial-pair": [] as number[], signed: [] as number[] };
      for (let write = 0; write < WRITES_IN_A_ROUND; write++) {
        for (const way of write % 2 ? WAYS : WAYS.toReversed())
          times[way].push(await timed(() => create(way, imageOf[way])));
      }
      if (round >= 0) rounds.push(times);
    }
    const calls = CALLS * WRITES_IN_A_ROUND * (roundCount + WARM_UP_ROUNDS);
    const otherCalls = (await countReviews(system)) - before - calls;

    console.log(
      `\nOne writer, keyless signatures with a log's proof, and a registry on loopback. ${describeMachine()}.`,
    );
    const rowOf = (name: string, times: number[]) => ({
      What: name,
      "p50 ms": figure(median(times), 2),
      "Slowest ms": figure(quantile(times, 1), 2),
    });
    printTable([
      rowOf(
        "A Pod under a trivial rule that is called",
        rounds.flatMap(({ trivial }) => trivial),
      ),
      rowOf(
        "A Pod under that and a trivial mutator",
        rounds.flatMap((one) => one["trivial-pair"]),
      ),
      rowOf(
        "A Pod of a verified digest",
        rounds.flatMap(({ signed }) => signed),
      ),
      rowOf("A Pod of a digest never seen", first.ours),
      rowOf("cosign verify", first.cosign),
    ]);
    const isRefused = verdictOf(await dryRunOn(client, kinds.Pod, unsigned)) === "refused";
    const over = (way: (typeof WAYS)[number]) => median(rounds.map((one) => median(one.signed) / median(one[way])));
    return judge([
      { what: "a verified digest, over the trivial rule", value: over("trivial"), atMost: 1.1 },
      { what: "a verified digest, over that rule and a trivial mutator", value: over("trivial-pair"), atMost: 1.1 },
      { what: "a first verification, over cosign's", value: median(first.ours) / median(first.cosign), atMost: 1 },
      { what: "calls, other than one for each validator and mutator", value: Math.abs(otherCalls), atMost: 0 },
      {
        what: "wrong verdicts, ours on an unsigned image or cosign's",
        value: Number(!isRefused) + cosignFailures,
        atMost: 0,
      },
    ]);
  });
}
