import { Unreadable } from './diagnostic';

const MiB = 1024 * 1024;

/** Each is far above real use, and together they keep the reading of any file within a heap of 256 MiB. */
export const LIMITS = {
  fileBytes: 16 * MiB,
  documentBytes: 4 * MiB,
  documentLines: 200_000,
  documentTokens: 250_000,
  nesting: 100,
  /** These two count what an alias stands for each time that it is used. */
  fileValues: 250_000,
  fileExpandedBytes: 32 * MiB,
  fileDocuments: 20_000,
  fileObjects: 10_000,
  podContainers: 1000,
  fileDiagnostics: 1000,
} as const;

export const formatCount = (count: number): string => count.toLocaleString('en-US');
export const formatMiB = (bytes: number): string => `${bytes / MiB} MiB`;

export function limitExceeded(message: string, offset?: number): Unreadable {
  return new Unreadable('limit-exceeded', message, { offset, fix: 'Split it, or leave out what is not needed.' });
}
