// The context entry `imageRegistry`.
import { z } from "zod";
import type { Path } from "../../../../manifests/yaml.ts";
import type { Compilation } from "../../../policies/classic/body.ts";
import { compileProjection, type Load } from "../../../policies/classic/projection.ts";
import { compileText } from "../../../policies/classic/variables.ts";
import { parseFields } from "../../../policies/field-errors.ts";
import { accessOf, credentials, noteImages } from "../fields.ts";
import { classicImageData } from "../image-data.ts";
import { imagesIn } from "../judge.ts";

const schema = z.strictObject({
  reference: z.string().min(1),
  jmesPath: z.string().optional(),
  imageRegistryCredentials: credentials,
});

export function compileImageRegistry(written: unknown, at: Path, compilation: Compilation): Load {
  const entry = parseFields(schema, written, at, compilation.errors);
  if (!entry) return () => undefined;
  const reference = compileText(entry.reference, [...at, "reference"], compilation.errors);
  const project = compileProjection(entry.jmesPath, at, compilation);
  const access = accessOf(entry.imageRegistryCredentials, entry.reference.includes("/") ? [entry.reference] : []);
  noteImages(access.secrets ?? [], at, compilation.reads, compilation);

  return (call, scope) => {
    // As in Kyverno's CLI, a test without --registry leaves the entry out.
    if (call.world.values && !call.world.images) return undefined;
    const image = reference.resolve(scope);
    return project(
      call.ask(["imageRegistry", image, access], (world) => classicImageData(imagesIn(world), image, access)),
      scope,
    );
  };
}
