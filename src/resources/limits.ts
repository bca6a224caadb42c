export const MAX_TASKS = 1000;
/** Of all tasks as JSON. Status repeats them, and Kubernetes stores no object over 1.5 MiB. */
export const MAX_SPEC_KIB = 384;
export const MAX_VALUE_LENGTH = 1024;
export const MAX_LIST_ITEMS = 1000;
export const MAX_INT32 = 2 ** 31 - 1;
