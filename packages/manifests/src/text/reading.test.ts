import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { formatDiagnostic } from '../diagnostic';
import { containerOf, faults, podYaml, read } from '../read.test-kit';
import { resolvePlain } from './scalars';

const CAFE = podYaml('args: [café]\ncommand:\n- |\n  one\n  two');

describe('what kubectl reads', () => {
  it.each([
    ['a byte-order mark', Buffer.from(`\ufeff${CAFE}`)],
    ['UTF-16 from PowerShell', Buffer.from(`\ufeff${CAFE.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${CAFE}`, 'utf16le').swap16()],
    ['CRLF', CAFE.replaceAll('\n', '\r\n')],
    ['CR', CAFE.replaceAll('\n', '\r')],
    [
      'empty and comment-only documents',
      `---\n# Source: chart/empty.yaml\n---\n\n--- # pod\n${CAFE}...\n---\nnull\n---`,
    ],
  ])('%s', async (_, content) => {
    expect(await containerOf(content)).toMatchObject({ args: ['café'], command: ['one\ntwo\n'] });
  });

  it.each([
    ['items under their key', 'args: [\n"a",\nb\n]', ['a', 'b']],
    ['a quoted string that goes on under its key', 'args:\n- "a\nb"', ['a b']],
    ['a comment with no space before it', 'args: ["a"]# why', ['a']],
    ['an escaped apostrophe', String.raw`args: ["it\'s", "\\'"]`, ["it's", "\\'"]],
    ['times, dates and versions as text', 'args: [12:30, 2030-01-31, 1.2.3]', ['12:30', '2030-01-31', '1.2.3']],
    ['tags', 'args: [!!str 80, !!binary aGk=, !own x]', ['80', 'hi', 'x']],
    ['a null item', 'args: [~]', ['']],
    ['a null list', 'args:', undefined],
    ["another program's template in a string", 'args: ["{{ .Name }}"]', ['{{ .Name }}']],
  ])('%s', async (_, lines, args) => {
    expect((await containerOf(podYaml(lines))).args).toEqual(args);
  });

  it.each([
    ...['yes', 'On', 'y', 'TRUE'].map((text) => [text, true]),
    ...['no', 'off', 'N'].map((text) => [text, false]),
    ...Object.entries({ '0644': 420, '0o644': 420, '0x1F': 31, '-0b11': -3, '1_000': 1000, '1e3': 1000, '089': 89 }),
    ...['yEs', '0x', '1e', '+', '128Mi', '1e999'].map((text) => [text, text]),
  ])('a bare %s as %s', (text, value) => {
    expect(resolvePlain(text)).toBe(value);
  });

  it('quantities in each spelling', async () => {
    const { resources } = await containerOf(podYaml('resources: {limits: {cpu: 0.5, memory: 1e3, a.io/b: "2"}}'));
    expect(resources?.limits).toEqual({ cpu: '0.5', memory: '1000', 'a.io/b': '2' });
  });

  it('merge keys, where the first map wins and a merge replaces what is above it', async () => {
    const lines = 'startupProbe: &a {grpc: {port: 1}, periodSeconds: 2}\nlivenessProbe:\n  periodSeconds: 9\n';
    const { livenessProbe } = await containerOf(
      podYaml(`${lines}  <<: [*a, {periodSeconds: 5}]\n  failureThreshold: 6`),
    );
    expect(livenessProbe).toMatchObject({ grpc: { port: 1 }, periodSeconds: 2, failureThreshold: 6 });
  });

  it('JSON objects one after another, indented with tabs', async () => {
    const json = (name: string, image: unknown) =>
      JSON.stringify(
        { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { containers: [{ name, image }] } },
        null,
        '\t',
      );
    const { pods, diagnostics } = await read(`${json('a', 'x}"{')}\n${json('b', 1)}`);
    expect(pods.map(({ pod }) => pod.spec.containers[0]!.image)).toEqual(['x}"{']);
    expect(diagnostics).toMatchObject([{ code: 'wrong-type', line: 26 }]);
  });

  it('a repeated key, with a warning if a value is lost', async () => {
    expect(await faults(podYaml('image: app:1'))).toEqual([]);
    const { pods, diagnostics } = await read(podYaml('image: app:2'));
    expect(pods[0]!.pod.spec.containers[0]!.image).toBe('app:2');
    expect(diagnostics).toMatchObject([{ severity: 'warning', code: 'repeated-key', line: 8 }]);
  });

  it('Latin-1, with a warning', async () => {
    const { diagnostics } = await read(Buffer.from(CAFE, 'latin1'));
    expect(diagnostics).toMatchObject([{ severity: 'warning', code: 'encoding', line: 8 }]);
  });
});

describe('what cannot be read is named, at its line', () => {
  it.each([
    ['tab-indentation', 8, `${podYaml()}\targs: [a]\n`],
    ['tab-indentation', 8, `${podYaml()}    \targs: [a]\n`],
    ['tab-indentation', 8, `${podYaml()}\t# why\n`],
    ['unrendered-template', 1, `{{- if .Values.on }}\n${podYaml()}---\n{{- end }}\n`],
    ['unrendered-template', 8, podYaml('workingDir: {{ .Values.dir }}')],
    ['unrendered-template', 8, podYaml('workingDir: {{ .Values.dir }}/x')],
    ['unrendered-template', 9, podYaml('resources:\n  {{- toYaml .Values.resources | nindent 6 }}')],
    ['unrendered-template', 3, podYaml('', '', '"web-{{ id }}"')],
    ['syntax', 11, podYaml('args:\n- |\n  {{ alert }}\nworkingDir: a: b')],
    ['syntax', 8, podYaml('args: [a,\ntty: true')],
    ['syntax', 8, podYaml('workingDir: "/a\ntty: true')],
    ['syntax', 8, podYaml('args: *nowhere')],
    ['syntax', 8, podYaml('args: &self [*self]')],
    ['syntax', 8, podYaml('args: [\x1b]')],
    ['syntax', 9, `${podYaml()}...\n${podYaml()}`],
    ['wrong-type', 1, '- a\n- b\n'],
    ['encoding', undefined, Buffer.from(podYaml(), 'utf16le')],
    ['no-objects', undefined, '# nothing\n'],
  ])('%s (%#)', async (code, line, content) => {
    const { diagnostics, ok } = await read(content);
    expect([ok, diagnostics.map((each) => [each.code, each.line])]).toEqual([false, [[code, line]]]);
  });
});

it.each([
  ['a Markdown fence', '```yaml\n' + podYaml() + '```\n'],
  ['a no-break space', podYaml().replace('kind: ', 'kind:\u00a0')],
  ['a no-break space', `${podYaml()}\u00a0\u00a0hostPID: true\n`],
  ['a // comment', '// why\n{\n  "kind": "Pod"\n}\n'],
])('names %s that was pasted in (%#)', async (what, content) => {
  expect((await read(content)).diagnostics.map(formatDiagnostic)).toEqual([expect.stringContaining(what)]);
});

describe('any input', () => {
  const settings = { seed: 7, numRuns: 300 };

  it('gives pods or coded errors', async () => {
    const scrap = fc.constantFrom(
      ...'[]{}"\'\t\n:,-&*!|>#%?\\',
      '<<: ',
      '---\n',
      '&a ',
      '*a',
      '{{',
      ': ',
      '~',
      '\r',
      '0',
    );
    const edits = fc.array(fc.tuple(fc.nat(CAFE.length), fc.nat(8), scrap), { maxLength: 5 });
    const mangled = edits.map((all) =>
      all.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), CAFE),
    );
    await fc.assert(
      fc.asyncProperty(fc.oneof(mangled, mangled, fc.uint8Array()), async (content) => {
        const { ok, pods, skipped, diagnostics } = await read(content);
        if (ok) expect(pods.length + skipped.length).toBeGreaterThan(0);
        else expect(diagnostics.every(({ code, message }) => code && message)).toBe(true);
      }),
      settings,
    );
  });

  it('keeps text as it was written, in YAML and in JSON', async () => {
    await fc.assert(
      fc.asyncProperty(fc.array(fc.string({ unit: 'grapheme' })), async (args) => {
        const containers = [{ name: 'app', image: 'app:1', args }];
        const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec: { containers } };
        expect((await containerOf(pod)).args).toEqual(args);
        expect((await containerOf(stringify(pod, { version: '1.1' }))).args).toEqual(args);
      }),
      { ...settings, numRuns: 100 },
    );
  });
});

it.each([65_534, 65_535, 65_536])('counts a CRLF after %i characters as one line end', async (length) => {
  const { diagnostics } = await read(`${'#'.repeat(length)}\r\n- a\r\n`);
  expect(diagnostics).toMatchObject([{ code: 'wrong-type', line: 2 }]);
});
