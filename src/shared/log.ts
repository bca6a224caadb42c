/** The part of pino that the layers use. Fields hold names and messages, never an error object or a request body. */
export type Log = Record<"debug" | "info" | "warn" | "error", (fields: object, message: string) => void>;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
