/** Errors carry a message only: axios's own hold the request, and with it tokens and passwords. */
export class ManagerError extends Error {}

/** No reply, a gateway's error, a reply that makes no sense, or any failed read. A write may or may not have happened. */
export class ManagerOutage extends ManagerError {}

/** Manager answered a write with an error of its own. Its status says nothing of whether that will pass. */
export class ManagerRefusal extends ManagerError {}

/** Manager answered a read with an error of its own. */
export class ManagerReadFailure extends ManagerOutage {}

export class ManagerTimeout extends ManagerOutage {}
