import { fail } from "../errors.ts";
import { MAX_INT, MIN_INT, plainDouble } from "./numbers.ts";
import { Opaque } from "./value.ts";

export const SECOND = 10n ** 9n;
const [YEAR_1, YEAR_10000] = [-62_135_596_800n * SECOND, 253_402_300_800n * SECOND];

/** Timestamps and durations are both counts of nanoseconds, and compare by them. */
export abstract class Nanos extends Opaque {
  readonly nanos: bigint;

  constructor(nanos: bigint) {
    super();
    this.nanos = nanos;
  }

  override equals(other: this): boolean {
    return this.nanos === other.nanos;
  }

  abstract override plain(): string;
}

export class Duration extends Nanos {
  readonly type = "google.protobuf.Duration";

  constructor(nanos: bigint) {
    super(nanos > MAX_INT || nanos < MIN_INT ? fail("the duration is out of range") : nanos);
  }

  get seconds(): number {
    return Number(this.nanos / SECOND) + Number(this.nanos % SECOND) / 1e9;
  }

  plain(): string {
    return `${plainDouble(this.seconds)}s`;
  }
}

export class Timestamp extends Nanos {
  readonly type = "google.protobuf.Timestamp";
  /** Minutes east of UTC, as it was written. Only its text shows this. */
  readonly offset: number;

  constructor(nanos: bigint, offset = 0) {
    super(nanos < YEAR_1 || nanos >= YEAR_10000 ? fail("the timestamp is out of range") : nanos);
    this.offset = offset;
  }

  /** Since 1970, rounded down. */
  get milliseconds(): number {
    return Number((this.nanos - YEAR_1) / 10n ** 6n + YEAR_1 / 10n ** 6n);
  }

  plain(): string {
    const local = new Date(this.milliseconds + this.offset * 60_000).toISOString().slice(0, -5);
    const fraction = `.${String((this.nanos - YEAR_1) % SECOND).padStart(9, "0")}`.replace(/\.?0*$/, "");
    const zone = new Date(Math.abs(this.offset) * 60_000).toISOString().slice(11, 16);
    return `${local}${fraction}${this.offset === 0 ? "Z" : `${this.offset > 0 ? "+" : "-"}${zone}`}`;
  }
}
