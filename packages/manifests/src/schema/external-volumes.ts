// The kinds of volume that Podwright leaves to plugins. They are typed here so that a valid one is told from a slip.
import { parseQuantity } from '@podwright/pod-model';
import { dnsSubdomain, relativePath } from './formats';
import { labelSelector, templateMetadata } from './metadata';
import { choice, flag, integer, quantity, text, textAs } from './shapes';
import { dictionary, list, object, required, texts } from './structures';

const needed = required(text);
const secretRef = object({ name: text });
const disk = { fsType: text, readOnly: flag };
const byte = integer(0, 255);

const absolutePath = textAs((path) =>
  path.startsWith('/') ? undefined : { message: 'must be an absolute path', fix: 'Begin it with a slash.' },
);

const amounts = dictionary(quantity, undefined, '0');
const dataSource = { apiGroup: text, kind: needed, name: needed };

export const claimSpec = object({
  accessModes: required(list(required(choice('ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany', 'ReadWriteOncePod')))),
  resources: required(
    object({ requests: amounts, limits: amounts }, ({ requests }, field) => {
      if (!parseQuantity(requests?.storage ?? 0))
        field.at('requests', 'storage').missing('Ask for some, as in storage: 1Gi.');
    }),
  ),
  selector: labelSelector,
  volumeName: text,
  storageClassName: textAs(dnsSubdomain),
  volumeMode: choice('Block', 'Filesystem'),
  dataSource: object(dataSource),
  dataSourceRef: object({ ...dataSource, namespace: text }),
  volumeAttributesClassName: text,
});

export const externalVolumes = {
  persistentVolumeClaim: object({ claimName: needed, readOnly: flag }),
  ephemeral: object({
    volumeClaimTemplate: required(object({ metadata: templateMetadata, spec: required(claimSpec) })),
  }),
  csi: object({
    driver: required(textAs((name) => dnsSubdomain(name.toLowerCase()))),
    ...disk,
    volumeAttributes: dictionary(text),
    nodePublishSecretRef: object({ name: required(textAs(dnsSubdomain)) }),
  }),
  image: object({ reference: text, pullPolicy: choice('Always', 'IfNotPresent', 'Never') }),
  nfs: object({ server: needed, path: required(absolutePath), readOnly: flag }),
  iscsi: object({
    targetPortal: needed,
    iqn: needed,
    lun: byte,
    ...disk,
    iscsiInterface: text,
    portals: texts,
    chapAuthDiscovery: flag,
    chapAuthSession: flag,
    secretRef,
    initiatorName: text,
  }),
  fc: object({ targetWWNs: texts, lun: byte, wwids: texts, ...disk }),
  flexVolume: object({ driver: needed, ...disk, secretRef, options: dictionary(text) }),
  gitRepo: object({ repository: needed, revision: text, directory: textAs(relativePath) }),
  awsElasticBlockStore: object({ volumeID: needed, partition: byte, ...disk }),
  gcePersistentDisk: object({ pdName: needed, partition: byte, ...disk }),
  azureDisk: object({
    diskName: needed,
    diskURI: needed,
    cachingMode: choice('None', 'ReadOnly', 'ReadWrite'),
    kind: choice('Shared', 'Dedicated', 'Managed'),
    ...disk,
  }),
  azureFile: object({ secretName: needed, shareName: needed, readOnly: flag }),
  cephfs: object({ monitors: required(texts), path: text, user: text, secretFile: text, secretRef, readOnly: flag }),
  rbd: object({ monitors: required(texts), image: needed, pool: text, user: text, keyring: text, secretRef, ...disk }),
  cinder: object({ volumeID: needed, secretRef, ...disk }),
  flocker: object({ datasetName: text, datasetUUID: text }),
  glusterfs: object({ endpoints: needed, path: needed, readOnly: flag }),
  photonPersistentDisk: object({ pdID: needed, fsType: text }),
  portworxVolume: object({ volumeID: needed, ...disk }),
  quobyte: object({ registry: needed, volume: needed, user: text, group: text, tenant: text, readOnly: flag }),
  scaleIO: object({
    gateway: needed,
    system: needed,
    volumeName: needed,
    secretRef,
    sslEnabled: flag,
    protectionDomain: text,
    storagePool: text,
    storageMode: text,
    ...disk,
  }),
  storageos: object({ volumeName: needed, volumeNamespace: text, secretRef, ...disk }),
  vsphereVolume: object({ volumePath: needed, fsType: text, storagePolicyName: text, storagePolicyID: text }),
};
