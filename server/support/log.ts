import { pino, type Logger } from "pino";

export type { Logger };

/** JSON lines on standard output. `GATEHOUSE_LOG_LEVEL` sets the level. */
export function createLogger(process: string, name: string): Logger {
  return pino({
    level: globalThis.process.env["GATEHOUSE_LOG_LEVEL"] ?? "info",
    base: { process, name },
    formatters: { level: (level) => ({ level }) },
    timestamp: pino.stdTimeFunctions.isoTime,
  });
}

export const silentLogger = (): Logger => pino({ level: "silent" });
