export const MAX_TASKS = 1000;
export const MAX_VALUE_LENGTH = 1024;
export const MAX_LIST_ITEMS = 1000;
export const MAX_INT32 = 2 ** 31 - 1;
