import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { formatDiagnostic, readManifests, readResources } from './index';

const stdin = (...documents: string[]) => ({ stdin: Readable.from([documents.join('\n---\n')]) });
const service = (spec: string, name = 'web') =>
  `apiVersion: v1\nkind: Service\nmetadata: {name: ${name}}\nspec: ${spec}`;
const WEB = service('{selector: {app: web}, clusterIP: null, ports: [{port: 80, targetPort: http}]}');
const JOB = `apiVersion: batch/v1
kind: Job
metadata: {name: web, annotations: {helm.sh/hook: test}}
spec: {completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: app, image: busybox}]}}}`;

describe('readResources', () => {
  it('gives each object beside its pod', async () => {
    const { resources, pods, skipped } = await readResources(['-'], stdin(WEB, JOB));
    expect(resources.map(({ kind, pod }) => [kind, pod])).toEqual([
      ['Service', undefined],
      ['Job', pods[0].pod],
    ]);
    expect(resources[0].object.spec).toEqual({ selector: { app: 'web' }, ports: [{ port: 80, targetPort: 'http' }] });
    expect(resources[1].object).toMatchObject({
      metadata: { namespace: 'default', annotations: { 'helm.sh/hook': 'test' } },
      spec: { completions: 2 },
    });
    expect([resources[1].locate(['spec', 'completions']).line, skipped]).toEqual([9, []]);
  });

  it.each([
    [
      service('{ports: [{port: "80"}]}', 'bad'),
      'spec.ports[0].port: must be a whole number, not text, so this Service',
    ],
    [service('{ports: [{port: 80}, {port: 80}]}', 'bad'), '80/TCP is listed twice'],
    [service('{type: ExternalName}', 'bad'), 'spec.externalName: is required'],
    [service('{ports: [{port: 80}]}', 'a.b'), 'metadata.name'],
    ['apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}', 'so this PersistentVolumeClaim is skipped'],
    [WEB, 'Service default/web is already defined'],
  ])('leaves out %j with a warning, of which readManifests says nothing', async (faulty, warning) => {
    const { ok, resources, diagnostics } = await readResources(['-'], stdin(WEB, faulty));
    expect([ok, resources.length, diagnostics.map(formatDiagnostic)]).toEqual([
      true,
      1,
      [expect.stringContaining(warning)],
    ]);
    const manifests = await readManifests(['-'], stdin(WEB, faulty));
    expect([manifests.diagnostics, manifests.skipped.length, 'resources' in manifests]).toEqual([[], 2, false]);
  });
});
