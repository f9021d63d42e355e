import { destination, pino, type DestinationStream, type Logger } from "pino";
import { printableJson } from "./text.ts";

export type { Logger };

/** JSON lines on standard output. `GATEHOUSE_LOG_LEVEL` sets the level. */
export function createLogger(process: string, name: string): Logger {
  return pino(
    {
      level: globalThis.process.env["GATEHOUSE_LOG_LEVEL"] ?? "info",
      base: { process, name },
      formatters: { level: (level) => ({ level }) },
      timestamp: pino.stdTimeFunctions.isoTime,
    },
    onceATurn(destination({ sync: true })),
  );
}

/** A write for each line would take an eighth of the time of a replica that refuses a flood. */
function onceATurn(stream: DestinationStream): DestinationStream {
  let lines = "";
  const flush = () => {
    if (lines) stream.write(printableJson(lines));
    lines = "";
  };
  process.on("exit", flush);
  return {
    write(line) {
      if (!lines) setImmediate(flush);
      lines += line;
    },
  };
}

export const silentLogger = (): Logger => pino({ level: "silent" });
