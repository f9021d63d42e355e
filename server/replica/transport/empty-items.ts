// A list of a million `{}` is 3 MiB as JSON and 95 MiB once parsed. Here all of its items are one frozen object.
import { isFields } from "../../support/json.ts";
import { takeText } from "./huge-body.ts";

const EMPTY = Object.freeze({});

/** As long as `{}`, and no integer field has it. JSON.parse's reviver would cost more memory than it saved. */
const MARK = "-0";

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, OPEN, CLOSE, MINUS, ZERO] = Buffer.from('"\\,[{}-0');

export function parseSharingEmptyItems(body: Buffer): unknown {
  const marked = withMarks(body);
  const parsed: unknown = JSON.parse(takeText(marked ?? body));
  if (marked) replaceMarks(parsed);
  return parsed;
}

/** Undefined if there is no empty item, or if a number could be taken for a mark. */
function withMarks(body: Buffer): Buffer | undefined {
  let marked: Buffer | undefined;
  let isInString = false;
  for (let index = 0; index < body.length; index++) {
    const byte = body[index];
    if (byte === QUOTE) isInString = !isInString;
    else if (isInString) index += Number(byte === BACKSLASH);
    else if (byte === MINUS && body[index + 1] === ZERO) return undefined;
    else if (
      byte === OPEN &&
      body[index + 1] === CLOSE &&
      (body[index - 1] === COMMA || body[index - 1] === OPEN_LIST)
    ) {
      marked ??= Buffer.from(body);
      marked[index] = MARK.charCodeAt(0);
      marked[index + 1] = MARK.charCodeAt(1);
    }
  }
  return marked;
}

/** Without recursion, since JSON may be nested deeper than the stack goes. */
function replaceMarks(root: unknown): void {
  const pending = [root];
  while (pending.length > 0) {
    const parent = pending.pop();
    const children: unknown[] = Array.isArray(parent) ? parent : isFields(parent) ? Object.values(parent) : [];
    for (let index = 0; index < children.length; index++) {
      if (Object.is(children[index], -0)) children[index] = EMPTY;
      else if (typeof children[index] === "object") pending.push(children[index]);
    }
  }
}
