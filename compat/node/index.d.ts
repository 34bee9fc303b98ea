/**
 * Starts logging the process's native allocations, and returns the log's name: by default
 * `mtrace.PID.N`. If a log is open already it stays open, and its name is returned; for one that
 * something else opened, that is `undefined`. Throws if the file cannot be written.
 */
export function mtrace(file?: string): string | undefined;

/** Finishes the log, as exit also does. Throws if part of it could not be written. */
export function muntrace(): void;

/** Forces a full garbage collection. */
export function gc(): void;
