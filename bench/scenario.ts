import type { Rig, Trial } from "./rig.ts";

export type Figures = Record<string, number>;

/** A figure that was not measured is NaN. */
export type FiguresOf = (scenario: string, figure: string) => number;

export interface Comparison {
  peer: number;
  operator: number;
  limit: number;
  /** Any other figure of ours. */
  figure: FiguresOf;
}

export interface Target {
  text: string;
  /** The most that our figure may be; NaN if that rests on a figure that is missing. */
  ceiling(comparison: Comparison): number;
}

export interface Row {
  figure: string;
  label: string;
  unit: "s" | "ms" | "MiB" | "KiB" | "";
  targets?: Target[];
}

interface Description {
  name: string;
  /** It uses the service's API or settings, so other controllers sit it out. */
  oursOnly?: boolean;
  /** Only these are run for the Operator, and the older peer sits them out. */
  withOperator?: boolean;
  /** Left out of a default run. */
  long?: boolean;
  /** A scenario whose figures its targets need. */
  needs?: string;
  rows(clusters: number): Row[];
}

/** Works on the main fleet, which the scenarios before it left in sync. */
export interface SharedScenario extends Description {
  onFleet(rig: Rig): Promise<Figures>;
}

export interface LoneScenario extends Description {
  /** One that only waits from some point on may let the next scenario start there. */
  alone(trial: Trial, letNextStart: () => void): Promise<Figures>;
}

export type Scenario = SharedScenario | LoneScenario;

export const beatsPeer = (times: number): Target => ({
  text: `${times}× the peer`,
  ceiling: ({ peer }) => peer / times,
});

export const beatsOperator = (times: number): Target => ({
  text: `${times}× the Operator`,
  ceiling: ({ operator }) => operator / times,
});

export const nearLimit = (times: number): Target => ({
  text: `within ${times}× of the limit`,
  ceiling: ({ limit }) => limit * times,
});

export const atMost = (value: number): Target => ({ text: `at most ${value}`, ceiling: () => value });

export const within = (times: number, what: string, scenario: string, name: string): Target => ({
  text: `within ${times}× of ${what}`,
  ceiling: ({ figure }) => figure(scenario, name) * times,
});

export const count = (value: number): string => value.toLocaleString("en-US");
