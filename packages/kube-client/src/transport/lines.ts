/** The complete lines of a text. What follows the last newline was cut off, and is dropped. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let begun = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = begun + lines[0];
    begun = lines.pop() ?? '';
    yield* lines.filter((line) => line.trim() !== '');
  }
}
