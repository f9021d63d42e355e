/** Whether the text fits a pattern in which `*` stands for any text. It never backtracks, whatever the text. */
export function matchesGlob(pattern: string, text: string): boolean {
  if (!pattern.includes("*")) return text === pattern;
  const [head = "", ...middle] = pattern.split("*");
  const tail = middle.pop() ?? "";
  if (!text.startsWith(head)) return false;
  let position = head.length;
  for (const part of middle) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.length - position >= tail.length && text.endsWith(tail);
}

export const matchesAny = (patterns: readonly string[], text: string) =>
  patterns.some((pattern) => matchesGlob(pattern, text));

/** Whether some text fits both patterns. */
export function globsOverlap(a: string, b: string): boolean {
  if (!a.includes("*")) return matchesGlob(b, a);
  if (!b.includes("*")) return matchesGlob(a, b);
  // With a star in each, only their ends can conflict.
  const [headOfA, headOfB] = [headOf(a), headOf(b)];
  if (!headOfA.startsWith(headOfB) && !headOfB.startsWith(headOfA)) return false;
  const [tailOfA, tailOfB] = [a.slice(a.lastIndexOf("*") + 1), b.slice(b.lastIndexOf("*") + 1)];
  return tailOfA.endsWith(tailOfB) || tailOfB.endsWith(tailOfA);
}

/** What comes before the first star, and so starts every text that fits. */
export const headOf = (pattern: string) => (pattern.includes("*") ? pattern.slice(0, pattern.indexOf("*")) : pattern);

export const isGlob = (pattern: string) => pattern.includes("*");
