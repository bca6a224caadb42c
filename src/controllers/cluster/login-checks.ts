import type { ManagerClient } from "../../manager/client.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Facts } from "../../tasks/plan/facts.ts";
import type { Directory } from "./directory.ts";
import { lostLogins } from "./logins.ts";
import type { ClusterState } from "./state.ts";

/** Only the listing of the fleet shows them, so a sync that nobody asked for leaves this to the sweep. */
export async function findLostLogins(directory: Directory, held: Registration | undefined, state: ClusterState) {
  const sent = state.lent ?? held;
  if (!sent || lostLogins(sent, []).length === 0) return [];
  const listed = (await directory.refresh()).find(({ registration }) => registration.id === held?.id);
  return listed ? lostLogins(sent, listed.secrets) : [];
}

/** Notes in the state whether the database takes the credentials. Manager stores a wrong password without a word. */
export async function checkLogin(manager: ManagerClient, held: Registration, facts: Facts, state: ClusterState) {
  const version = (state.lent ?? held).labels[LABEL.credentialsVersion];
  if (state.login?.version !== version) state.login = undefined;
  if (!version) return;
  const database = state.login?.isAccepted ? facts.database : await manager.readDatabase(held.id);
  if (database?.acceptsLogin !== undefined) state.login = { version, isAccepted: database.acceptsLogin };
}
