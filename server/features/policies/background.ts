// The work that a policy gives the controller, whatever its language. features/generation does it.
import type { RawObject, Resource } from "../../kube/object.ts";
import type { Reads } from "./world.ts";

export type Background = Generating | Mutating | Deleting;

/** A kind that a rule makes, changes or copies. */
export interface Touched {
  kind: Resource;
  /** Set if the policy's text says which. */
  namespace?: string;
  field: string;
}

export interface Triggered {
  /** Whether a write is a trigger. */
  onWrites: boolean;
  /** Whether the objects that are older than the policy are triggers too. */
  onExisting: boolean;
  /** It reads who made the write, which only admission knows. */
  needsUser: boolean;
  /** The controller's own writes are no triggers. */
  skipsOwnWrites: boolean;
  /** What it makes or changes. It can write no other kind. */
  writes: Touched[];
  /** The sources of its clones, and its targets. */
  lookups: Reads["lookups"];
}

/** A judgement that passes has `generated`. */
export interface Generating extends Triggered {
  does: "generate";
  synchronize: boolean;
  orphansOnDelete: boolean;
  useServerSideApply: boolean;
}

/** A judgement that passes has `changed`. */
export interface Mutating extends Triggered {
  does: "mutate";
}

export interface Deleting {
  does: "delete";
  /** As cron writes it. */
  schedule: string;
  propagationPolicy?: "Foreground" | "Background" | "Orphan";
}

export interface Generated {
  object: RawObject;
  /** What it is a clone of. */
  source?: RawObject;
}

export interface Changed {
  before: RawObject;
  after: RawObject;
}
