import type { Config } from "../../../config/schema.ts";
import type { ActiveRule, Traits } from "../../../engine/active-rule.ts";
import { resourceName } from "../../../kube/object.ts";
import { activatePolicy, type Surroundings } from "../activate.ts";
import type { Policy } from "../policy.ts";
import { describeSkip } from "./describe.ts";
import { skipFor } from "./skips.ts";

/** The policy's rules, each with what lets the API server skip it. */
export function activateWithSkips(policy: Policy, config: Config, around: Surroundings, traits: Partial<Traits> = {}) {
  return policy.rules.flatMap((rule): ActiveRule[] => {
    function whyNoSkip() {
      const description = describeSkip(policy, rule);
      return "reason" in description ? description.reason : undefined;
    }
    return activatePolicy({ ...policy, rules: [rule] }, config, around, traits).map((active) => {
      // The policy's text does not name the custom kind, so a skip made from that text would let all its writes
      // through.
      const isCustom = !rule.match.some(({ resource }) => resourceName(resource) === resourceName(active.resource));
      active.skip = isCustom ? undefined : skipFor(policy, rule, active);
      active.whyNoSkip = isCustom ? onlyOnAReplica : whyNoSkip;
      return active;
    });
  });
}

const onlyOnAReplica = () => "Only a replica can run a policy on a custom workload.";
