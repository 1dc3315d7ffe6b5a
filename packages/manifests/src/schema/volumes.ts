import { fieldRef, resourceFieldRef } from './env';
import { externalVolumes } from './external-volumes';
import { dnsLabel, itemPath, noBacksteps } from './formats';
import { labelSelector } from './metadata';
import { choice, flag, INT32_MAX, integer, quantity, text, textAs, type Shape } from './shapes';
import { atMostOne, duplicateCheck, exactlyOne, list, object, required } from './structures';

const permissions = integer(0, 0o777);
const mode: Shape<number> = (value, field) => {
  if (typeof value !== 'number' || !/^[0-7]{3}$/.test(String(value)) || value <= 0o777)
    return permissions(value, field);
  const fix = `Write 0${value}, or in JSON ${parseInt(String(value), 8)}.`;
  return field.invalid(`${value} is read as a decimal number, and is past the highest mode, 0777`, fix);
};

const path = required(textAs(itemPath));
const items = list(object({ key: required(text), path, mode }));

const downwardItems = list(
  object(
    {
      path,
      mode,
      fieldRef: fieldRef(...['name', 'namespace', 'uid', 'labels', 'annotations'].map((name) => `metadata.${name}`)),
      resourceFieldRef,
    },
    exactlyOne('source', ['fieldRef', 'resourceFieldRef']),
    ({ resourceFieldRef }, field) => {
      if (resourceFieldRef && !resourceFieldRef.containerName) field.at('resourceFieldRef', 'containerName').missing();
    },
  ),
);

const namedObject = { name: required(text), items, optional: flag };

const projections = {
  configMap: object(namedObject),
  secret: object(namedObject),
  downwardAPI: object({ items: downwardItems }),
  serviceAccountToken: object({ path, audience: text, expirationSeconds: integer(600, 2 ** 32) }),
  clusterTrustBundle: object({ path, name: text, signerName: text, labelSelector, optional: flag }),
  podCertificate: object({
    signerName: required(text),
    keyType: required(text),
    maxExpirationSeconds: integer(3600, INT32_MAX),
    credentialBundlePath: text,
    keyPath: text,
    certificateChainPath: text,
  }),
};

const sources = list(object(projections, atMostOne('source', Object.keys(projections))), (all, field) => {
  const checkUnique = duplicateCheck();
  all.forEach((source, index) => {
    for (const kind of ['configMap', 'secret', 'downwardAPI'] as const) {
      source[kind]?.items?.forEach((item, inner) =>
        checkUnique(item.path, field.at(index, kind, 'items', inner, 'path')),
      );
    }
  });
});

const kinds = {
  hostPath: object({
    path: required(textAs(noBacksteps)),
    type: choice('DirectoryOrCreate', 'Directory', 'FileOrCreate', 'File', 'Socket', 'CharDevice', 'BlockDevice'),
  }),
  emptyDir: object({ medium: text, sizeLimit: quantity }),
  configMap: object({ ...namedObject, defaultMode: mode }),
  secret: object({ secretName: required(text), items, optional: flag, defaultMode: mode }),
  downwardAPI: object({ items: downwardItems, defaultMode: mode }),
  projected: object({ sources, defaultMode: mode }),
  ...externalVolumes,
};

export const volume = object(
  { name: required(textAs(dnsLabel)), ...kinds },
  atMostOne('kind of volume', Object.keys(kinds)),
  (decoded) => {
    if (Object.keys(decoded).length === 1) decoded.emptyDir = {};
  },
);
