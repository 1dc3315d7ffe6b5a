import { pod, testHost } from '@podwright/testing';
import { expect, it } from 'vitest';
import { history } from './history';

const condition = (type, fields = {}) => ({ type, status: 'True', ...fields });

it.each([
  [{ phase: 'Pending', message: 'Waiting for a quota' }, 'active', 'web is pending: Waiting for a quota'],
  [{ phase: 'Failed', reason: 'Evicted', message: 'Low on memory' }, 'finished', 'web was evicted: Low on memory'],
  [{ phase: 'Running', reason: 'Evicted', message: 'Low on disk' }, 'terminating', 'web is being evicted: Low on disk'],
  [
    { phase: 'Failed', reason: 'WidgetBroken', message: 'w0 broke', conditions: [condition('DisruptionTarget')] },
    'finished',
    'web was evicted (WidgetBroken): w0 broke',
  ],
  [
    { phase: 'Running', conditions: [condition('Ready'), condition('PodResizePending', { message: 'No CPU' })] },
    'active',
    'web is Ready; its resize has not been made: No CPU',
  ],
])('tells what the status %j says', (status, stage, summary) => {
  const [host, past, web] = [testHost(), history(), pod()];
  past.start(host);
  host.putPod(web, { status, stage });
  expect(past.explain(web.metadata.uid).summary).toBe(summary);
});
