import { testHost } from '@podwright/testing';
import { expect, it } from 'vitest';
import { metrics } from './metrics';
import { createProcessMetrics } from './process-metrics';

const gauge = (name, ...samples) => ({ name, help: 'Help.', type: 'gauge', samples });

function start() {
  const plugin = metrics();
  const host = testHost();
  const scrape = async () => (await plugin.routes['/metrics']({ host })).body;
  return { plugin, registry: plugin.provides[0].get(), scrape, host };
}

it('serves what plugins add, until they take it back', async () => {
  const { plugin, registry, scrape } = start();
  const cancel = registry.add(async () => [gauge('widgets', { labels: { id: 'w0' }, value: 1, timestamp: 5 })]);
  registry.add(() => [gauge('widgets', { labels: { id: 'w1' }, value: Infinity })]);
  expect(await scrape()).toContain('# TYPE widgets gauge\nwidgets{id="w0"} 1 5\nwidgets{id="w1"} +Inf\n');
  expect(plugin.routes['/metrics']()).toContain('# TYPE widgets gauge\nwidgets{id="w1"} +Inf\n');
  cancel();
  expect(await scrape()).not.toContain('w0');
});

it.each([
  ['rejects', () => Promise.reject(new Error('broken')), 'broken'],
  ['hangs', () => new Promise(() => {}), 'longer than 5 s'],
  ['gives a bad name', () => [gauge('a b', { value: 1 })], 'not a metric name'],
  ['gives a bad label', () => [gauge('a', { labels: { 'x/y': '' }, value: 1 })], 'not a label name'],
  ['takes a built-in name', () => [gauge('kubelet_running_pods', { value: 1 })], "the agent's own"],
])('serves the other series when a collector %s, and warns once', async (_, collect, why) => {
  const { registry, scrape, host } = start();
  registry.add(collect);
  registry.add(() => [gauge('good', { value: 2 })]);
  const pages = [scrape(), scrape()];
  await host.clock.advance(5000);
  for (const page of pages) expect(await page).toMatch(/_count 0\n# HELP good Help.\n# TYPE good gauge\ngood 2\n$/);
  expect(host.logged.map((entry) => JSON.stringify(entry))).toEqual([expect.stringContaining(why)]);
});

it('records a stall of the event loop', async () => {
  const own = createProcessMetrics();
  const stop = new AbortController();
  own.start(stop.signal);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  await new Promise((resolve) => setTimeout(resolve, 1));
  stop.abort();
  expect(Number(/loop_delay_seconds_sum (.*)/.exec(own.format())[1])).toBeGreaterThan(0.14);
});
