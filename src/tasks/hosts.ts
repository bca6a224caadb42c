/** Enough to tell one database's hosts from another's, and to keep the label short. */
const HOST_ID_LENGTH = 8;

export const shortHostIds = (hostIds: string[]): string[] => hostIds.map((id) => id.slice(0, HOST_ID_LENGTH)).sort();

/** Then it is the same database, whatever nodes have been replaced. */
export const sharesHost = (recorded: string[], hostIds: string[]): boolean =>
  shortHostIds(hostIds).some((host) => recorded.includes(host));
