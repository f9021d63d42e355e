import { readFile } from "node:fs/promises";
import { parseAllDocuments } from "yaml";
import type { RawObject } from "../admission/object.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { fieldsOf, listOf, textOf } from "../support/json.ts";

/** The objects in a YAML or JSON file that `--object` names. */
export async function readObjects(file: string): Promise<RawObject[]> {
  try {
    const objects = parseAllDocuments(await readFile(file, "utf8"), {
      version: "1.1",
      schema: "core",
      merge: true,
    }).flatMap((document) => {
      if (document.errors[0]) throw document.errors[0];
      const value: unknown = document.toJS();
      return fieldsOf(value)["kind"] === "List" ? listOf(fieldsOf(value)["items"]) : (value ?? []);
    });
    if (objects.length === 0) throw new Error("it holds no object");
    if (!objects.every(isObject)) throw new Error("every object needs an apiVersion and a kind");
    return objects;
  } catch (error) {
    throw new UsageError(`--object ${file}: ${messageOf(error)}\nName a manifest that kubectl could create.`);
  }
}

function isObject(value: unknown): value is RawObject {
  const { apiVersion, kind } = fieldsOf(value);
  return Boolean(textOf(apiVersion) && textOf(kind));
}
