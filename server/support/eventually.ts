// For work that seldom waits. Awaiting costs more than most rules do, so these make a promise only if they are given one.

export type Eventually<T> = T | Promise<T>;

/** Like `then`. */
export const after = <T, U>(value: Eventually<T>, next: (value: T) => Eventually<U>): Eventually<U> =>
  value instanceof Promise ? value.then(next) : next(value);

/** Like `catch`, for work that may throw or reject. */
export function catching<T, U>(
  work: () => Eventually<T>,
  handle: (error: unknown) => Eventually<U>,
): Eventually<T | U> {
  try {
    const value = work();
    return value instanceof Promise ? value.catch(handle) : value;
  } catch (error) {
    return handle(error);
  }
}

/** Like `some`. Each test starts once the one before it has ended. */
export function someInTurn<T>(
  items: readonly T[],
  test: (item: T) => Eventually<boolean>,
  from = 0,
): Eventually<boolean> {
  for (let index = from; index < items.length; index++) {
    const found = test(items[index] as T);
    if (found instanceof Promise) return found.then((isFound) => isFound || someInTurn(items, test, index + 1));
    if (found) return true;
  }
  return false;
}
