export const hasWildcard = (pattern: string) => pattern.includes("*") || pattern.includes("?");

/** Kyverno's wildcards: `*` stands for any text, and `?` for one character. At worst it takes the product of the lengths. */
export function matchesWildcard(pattern: string, text: string): boolean {
  if (pattern === "*" || pattern === text) return true;
  let [inPattern, inText] = [0, 0];
  // Only the latest star ever needs to take more.
  let [afterStar, starEnd] = [-1, 0];
  while (inText < text.length) {
    const wanted = pattern[inPattern];
    if (wanted === "*") {
      afterStar = ++inPattern;
      starEnd = inText;
      if (afterStar === pattern.length) return true;
    } else if (wanted === "?" || wanted === text[inText]) {
      inText += wanted === "?" && (text.codePointAt(inText) ?? 0) > 0xffff ? 2 : 1;
      inPattern++;
    } else if (afterStar < 0) return false;
    else {
      inPattern = afterStar;
      inText = ++starEnd;
    }
  }
  while (pattern[inPattern] === "*") inPattern++;
  return inPattern === pattern.length;
}

/** What `matchesWildcard` may cost. */
export const wildcardCost = (pattern: string, text: string) =>
  1 + (pattern.includes("*") ? pattern.length * text.length : pattern.length) / 50;
