import type { Context } from '../context';

export type OnChange = (uid?: string) => void;

/**
 * One way to learn of changes. If the daemon does not offer it, it resolves or rejects with `unsupported`. Any other
 * rejection means that the connection is lost.
 */
export type EventSource = (context: Context, onChange: OnChange, signal: AbortSignal) => Promise<void>;
