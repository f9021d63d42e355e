import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/scratch.ts";
import { runKubectl } from "../dev/tools/kubectl.ts";
import { findTools } from "../dev/tools/tools.ts";
import { readSource, sourcesIn } from "./stream.ts";
import { generatedManifests } from "./testing/generated-yaml.ts";
import { YamlError } from "./tree.ts";

const COUNT = Number(process.env.YAML_SAMPLES ?? 2000);
const SEED = Number(process.env.YAML_SEED ?? 1);
const UNREADABLE = "unreadable";

/** Each manifest is a file of its own, because kubectl gives up on a file at its first error. */
async function readByKubectl(manifests) {
  const [dir, home] = [scratchDir(), scratchDir()];
  for (const [index, text] of manifests.entries()) writeFileSync(join(dir, `${index}.yaml`), text);
  const args = ["label", "--local", "-f", dir, "read=yes", "-o", "json"];
  const { stdout } = await runKubectl((await findTools()).kubectl, { kubeconfig: join(home, "none"), home, args });
  const objects = stdout.split(/^(?=\{)/m).map((text) => JSON.parse(text));
  const specs = new Map(objects.map(({ metadata, spec }) => [Number(metadata.name), spec]));
  return manifests.map((_, index) => (specs.has(index) ? specs.get(index) : UNREADABLE));
}

function readByUs(text) {
  try {
    return [...sourcesIn(Buffer.from(text))].flatMap((source) => readSource(source) ?? [])[0].value.spec;
  } catch (error) {
    if (error instanceof YamlError) return UNREADABLE;
    throw error;
  }
}

test("kubectl and our reader agree on generated YAML, and on which of it is unreadable", async () => {
  const manifests = generatedManifests(COUNT, SEED);
  const expected = await readByKubectl(manifests);
  for (const [index, text] of manifests.entries()) expect.soft(readByUs(text), text).toEqual(expected[index]);

  const unreadable = expected.filter((spec) => spec === UNREADABLE).length;
  expect(unreadable).toBeGreaterThan(0);
  expect(unreadable).toBeLessThan(COUNT / 5);
});
