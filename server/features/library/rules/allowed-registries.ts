// Every image comes from a listed registry, or a listed path in one.
import { definePodRule, z } from "../../../api.ts";
import { anyOf } from "../shared/cel.ts";
import {
  DOCKER_HUB,
  everyImage,
  finalImagesOf,
  imageStartsWith,
  isRegistry,
  OFFICIAL_IMAGES,
  parseImage,
} from "../shared/image.ts";
import { BARE_POD } from "../shared/probe.ts";
import { covers, isGlob, prefixOrGlob, testsForGlob } from "./allowed-registries/globs.ts";

/** Keeps the condition within a tenth of the cost limit. An image from further down the list makes a call. */
const MOST_TESTS = 32;

/** A glob costs as much as ten prefixes. */
const MOST_GLOBS = 8;

export const allowedRegistries = definePodRule({
  name: "allowed-registries",
  severity: "high",
  category: "Images",
  optIn: true,
  codes: ["registry"],
  // What an old Pod lacks here gives a new image or a debug container no privilege.
  ratchet: true,
  options: z.strictObject({ registries: z.array(prefixOrGlob).min(1) }),

  *validate(pod, { kind, options: { registries } }) {
    let remedy;
    for (const { reference, field } of finalImagesOf(pod, kind)) {
      const { repository } = parseImage(reference);
      if (registries.some((prefix) => covers(prefix, repository))) continue;
      remedy ??= `Use an image under ${registries.join(" or ")}.`;
      const message = `${repository} is not in an allowed registry.`;
      yield { code: "registry", field, value: reference, message, remedy };
    }
  },

  skipIf({ options: { registries } }) {
    const exact = registries.filter((prefix) => !isGlob(prefix));
    const tests = [
      ...exact.map((prefix) => imageStartsWith(`${prefix}/`)),
      ...registries.filter(isGlob).slice(0, MOST_GLOBS).flatMap(testsForGlob),
      ...exact.flatMap(otherSpellings),
    ];
    return everyImage(anyOf(...tests.slice(0, MOST_TESTS)));
  },

  probe: { object: BARE_POD, options: { registries: ["registry.example.com"] } },
});

const namesRepository = (name: string) => [imageStartsWith(`${name}:`), imageStartsWith(`${name}@`)];

const HAS_NO_PATH = '!c.image.contains("/")';
const NAMES_AN_ACCOUNT = `c.image.matches("^[a-z0-9_-]+/") && !${imageStartsWith("localhost/")}`;

/** Tests for the usual names under a prefix that do not start with it and a slash. */
function otherSpellings(prefix: string): string[] {
  if (prefix === DOCKER_HUB) return [HAS_NO_PATH, NAMES_AN_ACCOUNT];
  if (prefix === OFFICIAL_IMAGES) return [HAS_NO_PATH];

  const [registry, account, ...rest] = prefix.split("/");
  if (account === undefined) return [];
  if (registry !== DOCKER_HUB) return namesRepository(prefix);
  if (rest.length === 0) return isRegistry(account) ? [] : [imageStartsWith(`${account}/`)];

  const tests = namesRepository(prefix);
  if (!isRegistry(account)) tests.push(...namesRepository([account, ...rest].join("/")));
  // Without the second test, `nginx:5000/app` would pass for the official nginx.
  if (account === "library" && rest.length === 1) {
    tests.push(`${anyOf(...namesRepository(rest.join()))} && ${HAS_NO_PATH}`);
  }
  return tests;
}
