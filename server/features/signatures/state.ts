// Where answers about images come from, in each place where rules run.
import { installationOf } from "../../config/installation.ts";
import type { Config } from "../../config/schema.ts";
import type { SimulatedState, StateSource, WatchContext, WatchedState } from "../../feature.ts";
import { isLoading, WatchCache, type Watched } from "../../kube/cache.ts";
import { hasStatus } from "../../kube/client.ts";
import { kinds } from "../../kube/kinds.ts";
import { isKind, type RawObject } from "../../kube/object.ts";
import { LIVE_READ_TIMEOUT } from "../../kube/read-budget.ts";
import { stateOf, StateUnavailable } from "../../rules/state.ts";
import { messageOf } from "../../support/errors.ts";
import { withDeadline } from "../../support/time.ts";
import { NotAsked } from "./errors.ts";
import { answering, Images, lazily, type ImageReader } from "./images.ts";
import { Memory } from "./record/memory.ts";
import { entriesIn, NEWS_PATH, recordRef } from "./record/record.ts";
import type { Get } from "./secrets.ts";

/** For probes: every tag has a digest, and nothing is signed. */
const UNSIGNED: ImageReader = {
  digestOf: async () => `sha256:${"0".repeat(64)}`,
  verify: async () => ({ cause: "it has no signature" }),
  dataOf: () => Promise.reject(new Error("a probe reads no image")),
  lookAgain: () => false,
};

const NOT_FROM_HERE = "this command asks no registry. Read the scheduled audit's reports";

export const imagesState: StateSource = {
  fromFixtures: () => Images.from({ readerFor: () => UNSIGNED }),
  simulate: () => ({ value: withoutRegistries(), rankOf: () => undefined, store() {} }),
  read: async () => Images.from(answering((image) => Promise.reject(new Error(`${image}: ${NOT_FROM_HERE}`)))),
  watch,
};

function withoutRegistries(): Images {
  return Images.from(
    answering((image, caller) => {
      caller.warn(`${image} was not verified or read, since that takes its registry. Add --registry.`);
      return Promise.reject(new NotAsked(`${image} needs its registry. Add --registry`));
    }),
  );
}

/** For `--registry`. The Secrets are those among the objects that it is given. */
export function withRegistries(config: Config): SimulatedState & { value: Images } {
  const secrets: RawObject[] = [];
  const get: Get = (kind, { namespace, name }) => stateOf(secrets).get(kind, name, namespace);
  const isWanted = (object: RawObject) => isKind(object, kinds.Secret) || object.kind === "ServiceAccount";
  const source = lazily(async () => (await import("./local.ts")).localVerifier(config, get));
  return {
    value: Images.from(source),
    rankOf: (object) => (isWanted(object) ? 0 : undefined),
    store(object) {
      if (isWanted(object)) secrets.push(object);
    },
  };
}

function watch({ client, config, log, watchSeconds }: WatchContext): WatchedState {
  const { namespace, name } = recordRef(installationOf(config.installation));
  const memory = new Memory(config.signatures.verifiedFor);
  const options = { log, watchSeconds, namespace, fieldSelector: `metadata.name=${name}`, keep: entriesIn };
  const record = new WatchCache(client, kinds.Secret, options);
  record.onChange((_, entries = []) => memory.load(entries));

  const get: Get = (kind, ref) =>
    withDeadline(LIVE_READ_TIMEOUT, undefined, (signal) => client.get(kind, ref, { signal })).catch(
      (error: unknown) => {
        throw hasStatus(error, 403) ? error : new StateUnavailable(`${kind.plural}: ${messageOf(error)}`);
      },
    );
  const source = lazily(async () => new (await import("./verifier.ts")).Verifier({ config, get }, memory));
  // A replica waits for the record when it starts. One that has gone stale only costs calls to registries.
  const cache: Watched = {
    age: () => (isLoading(record) ? Infinity : 0),
    failure: undefined,
    hurry: () => record.hurry(),
    run: (signal) => record.run(signal),
  };
  // So that the first write does not wait for the code.
  if (Object.hasOwn(config.rules, "signed-images")) void source.load();
  return {
    value: Images.from(source),
    caches: [cache],
    beforeRefusal: async () => false,
    forLeader: { path: NEWS_PATH, answer: () => memory.news() },
  };
}
