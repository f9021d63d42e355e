// Readers for JSON that no schema has checked. A value of the wrong type reads as absent.

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** Never one that is inherited, such as `constructor`. */
export const fieldOf = <T>(fields: Readonly<Record<string, T>>, key: string) =>
  Object.hasOwn(fields, key) ? fields[key] : undefined;

/** What is not JSON reads as empty. */
export function jsonIn(text: Buffer | string): Fields {
  try {
    return fieldsOf(JSON.parse(text.toString()));
  } catch {
    return {};
  }
}

/** What lies at the end of these keys. */
export const valueAt = (value: unknown, keys: readonly string[]): unknown =>
  keys.reduce((parent, key) => fieldsOf(parent)[key], value);

/** Maps are merged at every depth, and any other value of `over` takes the place of `under`'s. */
export function mergedFields(under: Fields, over: Fields): Fields {
  const merged = Object.entries(over).map(([key, value]) => {
    const old = fieldOf(under, key);
    return [key, isFields(old) && isFields(value) ? mergedFields(old, value) : value];
  });
  return { ...under, ...(Object.fromEntries(merged) as Fields) };
}

export function deepFreeze<T>(value: T): T {
  // The API server stores objects that are nested deeper than the stack goes.
  const pending: unknown[] = [value];
  for (const item of pending) {
    if (typeof item !== "object" || item === null) continue;
    for (const child of Object.values(Object.freeze(item))) pending.push(child);
  }
  return value;
}
