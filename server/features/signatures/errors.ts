/** A registry gave no answer that settles anything, so the rule cannot decide. Another try may. */
export class Unreachable extends Error {}

/** The image, or what its registry said, is at fault. The write is refused even by a rule that fails open. */
export class Rejected extends Error {}

/** `check` without `--registry`. The user has been told which image was left out. */
export class NotAsked extends Error {}
