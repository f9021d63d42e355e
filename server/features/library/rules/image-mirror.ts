// Pulls images from a mirror, by rewriting the start of their names.
import { definePodRule, z } from "../../../api.ts";
import { allOf, anyOf } from "../shared/cel.ts";
import {
  DOCKER_HUB,
  everyImage,
  formatImage,
  imagePrefix,
  imagesOf,
  imageStartsWith,
  isPlaceholder,
  isUnder,
  OLD_DOCKER_HUB,
  parseImage,
} from "../shared/image.ts";
import { BARE_POD } from "../shared/probe.ts";

/** Keeps the condition within a tenth of the cost limit. With more, every Pod makes a call. */
const MOST_MIRRORS = 32;

export const imageMirror = definePodRule({
  name: "image-mirror",
  optIn: true,
  updates: ["spec", "ephemeralcontainers"],
  options: z.strictObject({
    mirrors: z
      .record(imagePrefix, imagePrefix)
      .refine(
        (mirrors) => Object.keys(mirrors).length > 0,
        "expected at least one, as in docker.io: mirror.example.com/hub",
      ),
  }),

  mutate(pod, { options }) {
    const mirrors = Object.entries(options.mirrors).toSorted(([a], [b]) => b.length - a.length);
    for (const found of imagesOf(pod)) {
      if (isPlaceholder(found.reference)) continue;
      const { repository, ...version } = parseImage(found.reference);
      // Otherwise a mirror inside its own source would be added again on every pass.
      if (mirrors.some(([, mirror]) => isUnder(repository, mirror))) continue;
      const [source, mirror] = mirrors.find(([prefix]) => isUnder(repository, prefix)) ?? [];
      if (source) found.replace(formatImage({ ...version, repository: mirror + repository.slice(source.length) }));
    }
  },

  skipIf({ options }) {
    const mirrors = Object.entries(options.mirrors);
    if (mirrors.length > MOST_MIRRORS) return undefined;
    const sources = mirrors.flatMap(([source]) =>
      isUnder(source, DOCKER_HUB) ? [DOCKER_HUB, OLD_DOCKER_HUB] : source,
    );
    const isElsewhere = allOf(
      'c.image.matches("^[a-z0-9-]+[.:][a-z0-9.:-]+/")',
      ...[...new Set(sources)].map((source) => `!${imageStartsWith(source)}`),
    );
    return everyImage(anyOf(...mirrors.map(([, mirror]) => imageStartsWith(`${mirror}/`)), isElsewhere));
  },

  probe: { object: BARE_POD, options: { mirrors: { "probe.invalid": "mirror.invalid" } } },
});
