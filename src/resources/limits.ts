export const MAX_TASKS = 1000;
/** Of all tasks as JSON. Status repeats them, and Kubernetes stores no object over 1.5 MiB. */
export const MAX_SPEC_KIB = 384;
/** The share of either limit above which work on a spec takes turns. */
export const LARGE_WEIGHT = 0.1;
export const MAX_VALUE_LENGTH = 1024;
export const MAX_LIST_ITEMS = 1000;
export const MAX_INT32 = 2 ** 31 - 1;
