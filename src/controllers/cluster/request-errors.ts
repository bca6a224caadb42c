/** The request is sound, and cannot be met as things stand. */
export class Conflict extends Error {}

export class NotFound extends Error {}
