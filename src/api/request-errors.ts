export class NotFound extends Error {}

/** The request is sound, and cannot be met as things stand. */
export class Conflict extends Error {}

/** The work is still queued or under way. */
export class StillWaiting extends Error {}
