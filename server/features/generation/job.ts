// One rule of one generation of a policy, with all that it needs to run in the leader.
import type { ControllerContext } from "../../controller/duty.ts";
import type { User } from "../../kube/admission-review.ts";
import type { Discovery } from "../../kube/discovery.ts";
import type { RawObject, Resource } from "../../kube/object.ts";
import type { Background } from "../policies/background.ts";
import type { BackgroundRule } from "../policies/policy.ts";
import type { World } from "../policies/world.ts";
import type { OwnWrites } from "./own-writes.ts";
import type { Moment } from "./records.ts";
import type { Tally } from "./tally.ts";
import type { Watches } from "./watches.ts";

/** What the jobs of one term of leadership share. */
export interface Shared extends ControllerContext {
  api: Discovery;
  watches: Watches;
  ownWrites: OwnWrites;
}

export interface Job<Work = Background> extends Shared {
  /** The policy's object, without its spec. */
  policy: RawObject;
  policyKind: Resource;
  policyWritten: Moment;
  /** Set for a tenant's policy, which reaches nothing outside this namespace. */
  tenant?: string;
  rule: BackgroundRule<Work>;
  /** Live, and for a tenant confined. It resolves when it is the policy's turn to run. */
  worldFor(user: User): Promise<World>;
  tally: Tally;
  /** Aborts when the policy changes or goes, or the term ends. */
  signal: AbortSignal;
}

export const generationOf = ({ policy }: Job) => policy.metadata?.generation ?? 1;

/** A tenant gets few, so that its policies cannot crowd the API server. */
export const workersFor = ({ tenant }: Job) => (tenant ? 2 : 16);
