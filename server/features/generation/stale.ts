/** The cache was behind, so nothing was done. It is no failure, and the work is tried again. */
export class Stale extends Error {
  override name = "Stale";
}
