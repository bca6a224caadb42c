import { LIMIT, OPERATOR, OURS, PEER } from "./controllers.ts";
import { median } from "./measure.ts";
import type { Outcome } from "./run.ts";
import type { Row, Scenario } from "./scenario.ts";

export interface ReportRow extends Omit<Row, "targets"> {
  scenario: string;
  /** By controller: the median, or what went wrong. Absent for one that sat the scenario out. */
  results: Record<string, number | string | undefined>;
  /** `met` is null when a figure that the target needs is missing. */
  targets: { text: string; met: boolean | null }[];
}

const asNumber = (result: number | string | undefined) => (typeof result === "number" ? result : Number.NaN);

export function summarise(scenarios: Scenario[], controllers: string[], clusters: number, outcomes: Outcome[]) {
  /** One bad repeat voids the figure: the median of the others would flatter. */
  function resultOf(controller: string, scenario: string, figure: string) {
    const repeats = outcomes.filter((outcome) => outcome.controller === controller && outcome.scenario === scenario);
    if (repeats.length === 0) return undefined;
    const problem = repeats.find((outcome) => outcome.problem)?.problem;
    return problem?.kind ?? median(repeats.map(({ figures }) => asNumber(figures?.[figure])));
  }
  const figure = (scenario: string, name: string) => asNumber(resultOf(OURS, scenario, name));

  return scenarios.flatMap(({ name: scenario, rows }) =>
    rows(clusters).map((row): ReportRow => {
      const results = Object.fromEntries(controllers.map((name) => [name, resultOf(name, scenario, row.figure)]));
      const [ours, peer, limit] = [asNumber(results[OURS]), asNumber(results[PEER]), asNumber(results[LIMIT])];
      const targets = (row.targets ?? []).map(({ text, ceiling }) => {
        const most = ceiling({ peer, operator: asNumber(results[OPERATOR]), limit, figure });
        return { text, met: Number.isNaN(ours) || Number.isNaN(most) ? null : ours <= most };
      });
      return { scenario, ...row, results, targets };
    }),
  );
}

const threeDigits = (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

function ratio(above: number | string | undefined, below: number | string | undefined): string {
  const value = asNumber(above) / asNumber(below);
  return Number.isFinite(value) && value > 0 ? `${threeDigits(value)}×` : "";
}

const RATIOS = [
  [PEER, OURS],
  [OPERATOR, OURS],
  [OURS, LIMIT],
] as const;

const ratiosAmong = (controllers: string[]) =>
  RATIOS.filter((pair) => pair.every((name) => controllers.includes(name)));

function cells({ label, unit, results, targets }: ReportRow): string[] {
  const figures = Object.values(results).map((result) =>
    typeof result === "number" ? `${threeDigits(result)} ${unit}`.trim() : (result ?? ""),
  );
  const verdicts = targets.map(({ text, met }) => `${text}: ${met === null ? "unknown" : met ? "met" : "**missed**"}`);
  const ratios = ratiosAmong(Object.keys(results)).map(([above, below]) => ratio(results[above], results[below]));
  return [label, ...figures, ...ratios, verdicts.join("; ")];
}

export function markdown(rows: ReportRow[], controllers: string[], outcomes: Outcome[]): string {
  const header = ["Work", ...controllers, ...ratiosAmong(controllers).map((pair) => pair.join(" ÷ ")), "Target"];
  const measured = rows.filter(({ results }) => Object.values(results).some((result) => result !== undefined));
  const table = [header, header.map(() => "---"), ...measured.map(cells)].map((line) => `| ${line.join(" | ")} |`);
  const problems = outcomes.flatMap(({ controller, scenario, problem }) =>
    problem ? `- ${controller}, ${scenario}, ${problem.kind}: ${problem.message.split("\n")[0]}` : [],
  );
  return [...table, "", ...new Set(problems)].join("\n").trimEnd();
}
