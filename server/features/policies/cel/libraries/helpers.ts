// Kyverno's small libraries: users, hashes, rounding, time, JSON, YAML and random text.
import { createHash } from "node:crypto";
import { double, Timestamp, type Duration, type Evaluation, type Library, type Value } from "../../../../cel/cel.ts";
import { fail, quoted } from "../../../../cel/errors.ts";
import { readSource, sourcesIn } from "../../../../manifests/stream.ts";
import { messageOf } from "../../../../support/errors.ts";
import { fieldsOf } from "../../../../support/json.ts";
import { random } from "./random.ts";

const MILLISECOND = 1_000_000n;

/** Go rounds a time down from the year 1, and not from 1970. */
const YEAR_1 = -62_135_596_800_000n * MILLISECOND;

function parseServiceAccount(user: string): Value {
  const [, Namespace = "", Name = ""] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  return { Namespace, Name };
}

export function round(value: number, digits: number): number {
  const shift = 10 ** Number(digits);
  return (Math.sign(value) * Math.round(Math.abs(value) * shift)) / shift;
}

export function toCron({ milliseconds }: Pick<Timestamp, "milliseconds">): string {
  const time = new Date(milliseconds);
  return [time.getUTCMinutes(), time.getUTCHours(), time.getUTCDate(), time.getUTCMonth() + 1, time.getUTCDay()].join(
    " ",
  );
}

/** As in Go, every number is a double. */
export const parseJson = (text: string) =>
  JSON.parse(text, (_, value: Value) => (typeof value === "number" ? double(value) : value)) as Value;

export function yamlAsJson(text: string): string {
  const [document] = [...sourcesIn(Buffer.from(text))].flatMap((source) => readSource(source) ?? []);
  return JSON.stringify(document?.value ?? null);
}

function parser(format: string, costOfCharacter: number, parse: (text: string) => Value) {
  return function (this: Evaluation, text: string): Value {
    this.charge(text.length * costOfCharacter);
    try {
      return parse(text);
    } catch (error) {
      return fail(`the text is not ${format}: ${messageOf(error)}`);
    }
  };
}

function listObjToMap(keys: Value[], values: Value[], keyName: string, valueName: string): Value {
  if (keys.length !== values.length) fail("the lists differ in length");
  const fieldOf = (item: unknown, name: string) =>
    Object.hasOwn(fieldsOf(item), name) ? fieldsOf(item)[name] : fail(`an item has no field ${quoted(name)}`);
  return Object.fromEntries(keys.map((item, index) => [fieldOf(item, keyName), fieldOf(values[index], valueName)]));
}

export const truncateTime = (time: Timestamp, { nanos }: Duration) =>
  nanos > 0n ? new Timestamp(time.nanos - ((time.nanos - YEAR_1) % nanos), time.offset) : time;

const hashes = ["md5", "sha1", "sha256"].map((name) => [
  `${name}(string) -> string`,
  (text: string) => createHash(name).update(text).digest("hex"),
]);

export const helpers: Library<unknown> = {
  name: "kyverno",
  callCost: 10,
  functions: {
    ...Object.fromEntries(hashes),
    "parseServiceAccount(string) -> dyn": parseServiceAccount,
    "math.round(double, int) -> double": round,
    "time.now() -> timestamp": () => new Timestamp(BigInt(Date.now()) * MILLISECOND),
    "time.truncate(timestamp, duration) -> timestamp": truncateTime,
    "time.toCron(timestamp) -> string": toCron,
    "json.unmarshal(string) -> dyn": parser("JSON", 0.5, parseJson),
    "yaml.parse(string) -> dyn": parser("YAML", 5, (text) => parseJson(yamlAsJson(text))),
    "listObjToMap(list, list, string, string) -> dyn": listObjToMap,
    "random() -> string": random,
    "random(string) -> string": random,
  },
};
