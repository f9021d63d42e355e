// Kyverno's functions that read or write a format: encodings, hashes, images, URLs and certificates.
import { createHash } from "node:crypto";
import { BlockList, isIP } from "node:net";
import { fail, quoted } from "../../../../../cel/errors.ts";
import { parseUrl } from "../../../../../cel/libraries/go-url.ts";
import type { Meter } from "../../../../../cel/values/value.ts";
import { messageOf } from "../../../../../support/errors.ts";
import { decodeCertificate } from "../../../cel/libraries/certificates.ts";
import { yamlAsJson } from "../../../cel/libraries/helpers.ts";
import type { Functions } from "../calls.ts";

function parser(format: string, costOfCharacter: number, toJson: (text: string) => string) {
  return function (this: Meter, text: string): unknown {
    this.charge(text.length * costOfCharacter);
    try {
      return JSON.parse(toJson(text));
    } catch (error) {
      return fail(`the text is not ${format}: ${messageOf(error)}`);
    }
  };
}

function decodeBase64(written: string): string {
  const text = written.replace(/[\r\n]/g, "");
  if (text.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(text)) fail("the text is not base64");
  return Buffer.from(text, "base64").toString();
}

const IMAGE =
  /^([\w.:[\]-]+\/[a-z\d]+(?:(?:[._/]|__|-+)[a-z\d]+)*)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[a-f\d]{64}|sha384:[a-f\d]{96}|sha512:[a-f\d]{128}))?$/;

function normalizeImage(image: string): string {
  const [first = "", second] = image.split("/", 2);
  const hasRegistry = second !== undefined && (/[.:A-Z]/.test(first) || first === "localhost");
  const [, name, tag = "latest", digest] =
    (image.length < 1024 && IMAGE.exec(hasRegistry ? image : `docker.io/${image}`)) ||
    fail(`${quoted(image)} is not the name of an image`);
  return digest ? `${name}@${digest}` : `${name}:${tag}`;
}

const INTERNAL = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"];

/** Kyverno resolves a name. Admission here waits for no DNS, so a name is judged by its form. */
function isExternalUrl(url: string): boolean {
  const parts = parseUrl(url, false);
  if (typeof parts === "string" || !parts.host) fail(`${quoted(url)} is no URL with a host`);
  const host = parts.host.replace(/:\d*$/, "").replace(/^\[(.*)\]$/, "$1");
  if (!isIP(host)) return !/^[^.]*\.?$|\.(localhost|local|internal|svc)\.?$/i.test(host);
  const familyOf = (address: string) => (isIP(address) === 4 ? "ipv4" : "ipv6");
  const internal = new BlockList();
  for (const [address = "", length] of INTERNAL.map((range) => range.split("/"))) {
    internal.addSubnet(address, Number(length), familyOf(address));
  }
  return !internal.check(host, familyOf(host));
}

const costing = (cost: number, run: (text: string) => unknown) =>
  function (this: Meter, text: string) {
    this.charge(cost);
    return run(text);
  };

const hash = (name: string) => costing(20, (text) => createHash(name).update(text).digest("hex"));

export const formats: Functions = {
  "base64_decode(string)": decodeBase64,
  "base64_encode(string)": (text: string) => Buffer.from(text).toString("base64"),
  "parse_json(string)": parser("JSON", 0.5, (text) => text),
  "parse_yaml(string)": parser("YAML", 5, yamlAsJson),
  "md5(string)": hash("md5"),
  "sha1(string)": hash("sha1"),
  "sha256(string)": hash("sha256"),
  "image_normalize(string)": costing(20, normalizeImage),
  "is_external_url(string)": costing(200, isExternalUrl),
  "x509_decode(string)": decodeCertificate,
};
