import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { messageOf } from "../../shared/log.ts";
import { counted } from "../../shared/text.ts";
import { ApiClient, readTimeout } from "../api-client.ts";
import { type ApiOptions, chooseCluster, EXIT } from "../api-options.ts";
import { printLines, printToStderr } from "../api-output.ts";
import { objectionsToRestarting, objectionsToStopping } from "./checks.ts";
import { compare } from "./compare.ts";
import { type Context, staysStopped } from "./context.ts";
import { gitLines } from "./git-lines.ts";
import { commandOf, type Journal } from "./journal.ts";
import { connect } from "./kubernetes.ts";
import { OperatorDeployment } from "./operator-deployment.ts";
import { note, survey } from "./survey.ts";
import { switchOver } from "./switch.ts";

interface HandoverOptions extends ApiOptions {
  back?: boolean;
  dryRun?: boolean;
  deployment?: string;
  timeout: string;
}

/** As upstream installs the old controller. For one that was scaled to zero by hand. */
const DEFAULT_REPLICAS = 2;

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

const scopeOf = (only: ObjectName | undefined) => (only ? keyOf(only) : "-A");

/** Returns the exit code. */
export async function handover(name: string | undefined, options: HandoverOptions): Promise<number> {
  if (name === undefined && !options.allNamespaces) throw new Error("name a ScyllaCluster, or pass -A for all of them");
  if (options.allNamespaces && options.namespace) throw new Error("-A moves every namespace, so it cannot go with -n");
  const only = name === undefined ? undefined : await chooseCluster(name, options);
  const timeoutMs = readTimeout(options.timeout, "--timeout");
  const [client, api] = [await ApiClient.open(options), connect(options.kubeconfig)];
  const operator = await OperatorDeployment.find(api, options.deployment);
  const context = {
    api,
    client,
    operator,
    isBack: options.back === true,
    timeoutMs,
    interruption: listenForInterruption(),
  };
  if (only && operator.kind === "controller")
    return refuse(["up to Operator 1.17, one controller syncs every cluster, so they move together; pass -A"]);

  const { journal } = operator;
  const isDryRun = options.dryRun === true;
  if (!journal || journal.step === "done") return begin(context, only, isDryRun);
  if (journal.scope !== scopeOf(only) || journal.isBack !== context.isBack || isDryRun)
    return refuse([`a hand-over is unfinished; run \`${commandOf(journal)}\` to finish it`]);
  // The old controller deletes as it starts, so one that has been stopped again is started only after the checks.
  if (operator.kind === "controller" && context.isBack && operator.replicas === 0) return begin(context, only, false);
  printLines(["Going on with the unfinished hand-over"]);
  // If someone has scaled it since the switch, no wait would end.
  const isScaledWrongly = operator.replicas > 0 === staysStopped(context);
  return carryOut(context, isScaledWrongly ? { ...journal, step: "switch" } : journal);
}

function refuse(objections: string[]): number {
  printToStderr([...objections.map((text) => `refused: ${text}`), "Nothing has been changed."]);
  return EXIT.trouble;
}

async function begin(context: Context, only: ObjectName | undefined, isDryRun: boolean): Promise<number> {
  const { operator, isBack } = context;
  const { moving, arrived, objections } = await survey(context, only);
  if (moving.length)
    objections.push(...(await objectionsToStopping(context)), ...(await objectionsToRestarting(context)));
  if (objections.length) return refuse(objections);

  const replicas = operator.replicas || operator.journal?.replicas || DEFAULT_REPLICAS;
  if (moving.length === 0) {
    printLines(["There is nothing to move.", ...gitLines(context, arrived, replicas)]);
    return EXIT.fine;
  }
  const journal: Journal = {
    scope: scopeOf(only),
    isBack,
    replicas,
    step: "switch",
    finished: 0,
    isHalfDone: false,
    clusters: moving.map((sighted) => note(context, sighted)),
  };
  await operator.rehearse(journal);
  context.interruption.throwIfAborted();
  if (!isDryRun) return carryOut(context, journal);
  const effect = operator.kind === "operator" ? "stop and start" : isBack ? "start" : "stop";
  printLines([
    `Every check passed. Without --dry-run, this would ${effect} ${operator.key}, and move ${counted(moving.length, "cluster")}.`,
    ...gitLines(context, moving, replicas).map((line) => line.replace(/^Commit/, "Only after that, commit")),
  ]);
  return EXIT.fine;
}

/** Returns the exit code. */
async function finish(context: Context, journal: Journal): Promise<number> {
  if (journal.step === "switch") await switchOver(context, journal);
  const { moved, troubles } = await compare(context, journal);
  printLines(gitLines(context, moved, journal.replicas));
  printToStderr(troubles.map((text) => `error: ${text}`));
  await context.operator.record(staysStopped(context) ? { ...journal, step: "done", clusters: [] } : undefined);
  return troubles.length ? EXIT.trouble : EXIT.fine;
}

async function carryOut(context: Context, journal: Journal): Promise<number> {
  try {
    return await finish(context, journal);
  } catch (error) {
    throw new Error(
      `${messageOf(error)}. ${await context.operator.describeLive()}; run \`${commandOf(journal)}\` again`,
    );
  }
}

/** The first signal ends the command where that is safe, and a second ends it at once. */
function listenForInterruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => {
    for (const signal of SIGNALS) process.off(signal, interrupt);
    printToStderr(["Ending at the next safe point. Interrupt again to end at once."]);
    controller.abort(new Error("it was interrupted"));
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  return controller.signal;
}
