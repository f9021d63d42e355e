import { isUtf8 } from "node:buffer";
import { fail, quoted } from "../errors.ts";
import { forEachType, type Implementation } from "../library.ts";
import { bigintOf, type Int, int, printDouble, Uint } from "../values/numbers.ts";
import { typeOf, TypeValue, type Value } from "../values/value.ts";

const refuse = (text: string, type: string) => fail(`cannot convert ${quoted(text)} to ${type}`);

function parseInteger(text: string, type: "int" | "uint"): bigint {
  const [, sign, digits] = /^([-+]?)(\d+)$/.exec(text) ?? [];
  const significant = digits?.replace(/^0+/, "");
  if (significant === undefined || significant.length > 20 || (sign && type === "uint")) return refuse(text, type);
  return BigInt(`${sign}0${significant}`);
}

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return NaN;
  if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  const bare = text.replace(/(?<=\d)_(?=\d)/g, "");
  const value = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(bare) ? Number(bare) : NaN;
  return Number.isFinite(value) ? value : refuse(text, "double");
}

const parseBool = (text: string) =>
  /^(1|t|T|true|True|TRUE)$/.test(text) || (/^(0|f|F|false|False|FALSE)$/.test(text) ? false : refuse(text, "bool"));

export const textOf = (bytes: Uint8Array) =>
  isUtf8(bytes) ? Buffer.from(bytes).toString() : fail("the bytes are invalid UTF-8");

const truncated = (value: number, fits: boolean) => (fits ? BigInt(Math.trunc(value)) : fail("integer overflow"));

export const conversions: Record<string, Implementation> = {
  ...forEachType(["string", "int", "uint", "double", "bool", "bytes", "timestamp", "duration"], (type) => ({
    [`${type}(${type}) -> ${type}`]: (value: Value) => value,
  })),
  "dyn(dyn) -> dyn!": (value: Value) => value,
  "type(dyn) -> type": (value: Value) => new TypeValue(typeOf(value)),

  "int(string) -> int": (text: string) => int(parseInteger(text, "int")),
  "int(double) -> int": (value: number) => int(truncated(value, Math.abs(value) < 2 ** 63)),
  "int(uint) -> int": ({ value }: Uint) => int(value),
  "uint(string) -> uint": (text: string) => new Uint(parseInteger(text, "uint")),
  "uint(double) -> uint": (value: number) => new Uint(truncated(value, value >= 0 && value < 2 ** 64)),
  "uint(int) -> uint": (value: Int) => new Uint(bigintOf(value)),
  "double(string) -> double": parseDouble,
  "double(int) -> double": (value: Int) => Number(value),
  "double(uint) -> double": ({ value }: Uint) => Number(value),
  "bool(string) -> bool": parseBool,
  "bytes(string) -> bytes": (text: string) => Buffer.from(text),

  "string(int) -> string": (value: Int) => String(bigintOf(value)),
  "string(uint) -> string": ({ value }: Uint) => String(value),
  "string(double) -> string": printDouble,
  "string(bool) -> string": (value: boolean) => String(value),
  "string(bytes) -> string": textOf,
};
