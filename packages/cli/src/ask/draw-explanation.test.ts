import { expect, it } from 'vitest';
import { drawExplanation } from './draw-explanation';

it("calls a flapping pod so, and quotes a container's last lines with their indentation", () => {
  const explanation = {
    pod: { namespace: 'default', name: 'web' },
    phase: 'Running',
    ready: true,
    flapping: true,
    summary: 'web lost readiness',
    lastOutput: [{ container: 'app', lines: ['Error', '  at main'] }],
    timeline: [],
    probes: [],
  };
  const lines = drawExplanation(explanation, 80).map((line) => line.map((span) => span.text ?? span).join(''));
  expect(lines[0]).toBe('default/web  Running, flapping');
  expect(lines.slice(3, 6)).toEqual(['app last wrote, before it failed:', '│ Error', '│   at main']);
});
