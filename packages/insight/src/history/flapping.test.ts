import { container, pod, seconds } from '@podwright/testing';
import { expect, it } from 'vitest';
import { answering, startNode, UP } from '../node.test-kit';

const HTTP_404 = { status: 'failure', reason: 'status', output: 'HTTP probe failed with statuscode: 404' };
const readinessProbe = { httpGet: { path: '/ready', port: 80 }, periodSeconds: 1, failureThreshold: 1 };

it('leads with how often readiness was lost and why, until five minutes have passed', async () => {
  let answer = UP;
  const node = await startNode(
    pod({ containers: [container('app', { readinessProbe })] }),
    answering(() => answer),
  );
  const answerFor = (next, wait) => ((answer = next), node.clock.advance(seconds(wait)));
  await answerFor(HTTP_404, 5);
  await answerFor(UP, 5);
  expect(node.summary()).toBe('web is Ready');
  for (let losses = 1; losses < 7; losses += 1) await answerFor(HTTP_404, 5).then(() => answerFor(UP, 5));
  expect(node.explain()).toMatchObject({
    flapping: true,
    summary: 'web lost readiness 7 times in 5 minutes: GET /ready got 404; it is Ready now',
  });
  await answerFor(HTTP_404, 5);
  expect(node.summary()).toBe('web lost readiness 8 times in 5 minutes: GET /ready got 404; it is not Ready now');
  await answerFor(UP, 300);
  expect(node.summary()).toBe('web is Ready');
});
