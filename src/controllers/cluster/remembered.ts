import { SecretError } from "../../kubernetes/secrets.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Application } from "./apply.ts";

/** A registration that needed no change, kept so that a sync at rest need not read it. Each sweep's listing checks it. */
export interface Remembered {
  registration: Omit<Registration, "token">;
  /** Of the Secret whose token Manager held. */
  tokenVersion: string;
}

export const withoutToken = ({ token, ...registration }: Registration): Remembered["registration"] => registration;

/** Stands for the token on both sides of the comparison. A sync that has to write reads the real ones first. */
export const UNREAD_TOKEN = "";

export function rememberedOf({ planner, error }: Application): Remembered | undefined {
  const { registration, observation } = planner;
  if (!registration || error || observation.token instanceof SecretError) return undefined;
  return { registration: withoutToken(registration), tokenVersion: observation.token.version };
}
