import { createHash } from 'node:crypto';
import { withDeadline, type PluginHost } from '@podwright/contracts';

const MOST_ANSWERS = 1024;
const REVIEW_TIMEOUT_MS = 10_000;

export type ReviewCache<T> = (question: string, review: (signal: AbortSignal) => Promise<T>) => Promise<T>;

/** Keeps the API server's answers for a while. Callers with the same question share one review; a failed one is not kept. */
export function createReviewCache<T>(
  { clock, signal }: PluginHost,
  what: string,
  keepMs: (answer: T) => number,
): ReviewCache<T> {
  // The least recently asked first.
  const answers = new Map<string, { answer: Promise<T>; until: number }>();

  return (question, review) => {
    // A digest is small whatever the caller sent, and keeps tokens out of memory.
    const key = createHash('sha256').update(question).digest('base64');
    let entry = answers.get(key);
    if (!entry || entry.until <= clock.monotonic()) {
      const fresh = { answer: withDeadline({ clock, signal, what, ms: REVIEW_TIMEOUT_MS }, review), until: Infinity };
      fresh.answer.then(
        (answer) => (fresh.until = clock.monotonic() + keepMs(answer)),
        () => (fresh.until = -Infinity),
      );
      entry = fresh;
    }
    answers.delete(key);
    answers.set(key, entry);
    if (answers.size > MOST_ANSWERS) answers.delete(answers.keys().next().value!);
    return entry.answer;
  };
}
