import { relativePath, sysctlName, trimmed } from './formats';
import { choice, nonEmpty, flag, integer, text, textAs, type Shape } from './shapes';
import { list, object, required, texts, uniqueBy } from './structures';

const id = integer(0);

function profile(name: Shape<string>): Shape<{ type?: string; localhostProfile?: string }> {
  return object(
    { type: required(choice('RuntimeDefault', 'Unconfined', 'Localhost')), localhostProfile: name },
    ({ type, localhostProfile }, field) => {
      const at = field.at('localhostProfile');
      if (type === 'Localhost' && localhostProfile === undefined) at.missing('Name the profile.');
      if (type !== 'Localhost' && localhostProfile !== undefined) at.forbid('may only be set when type is Localhost');
    },
  );
}

const inherited = {
  runAsUser: id,
  runAsGroup: id,
  runAsNonRoot: flag,
  seccompProfile: profile(textAs(relativePath)),
  appArmorProfile: profile(nonEmpty(textAs(trimmed))),
  seLinuxOptions: object({ user: text, role: text, type: text, level: text }),
  windowsOptions: object({
    gmsaCredentialSpecName: text,
    gmsaCredentialSpec: text,
    runAsUserName: text,
    hostProcess: flag,
  }),
};

export const containerSecurity = object(
  {
    ...inherited,
    capabilities: object({ add: texts, drop: texts }),
    privileged: flag,
    readOnlyRootFilesystem: flag,
    allowPrivilegeEscalation: flag,
    procMount: nonEmpty(choice('Default', 'Unmasked')),
  },
  ({ allowPrivilegeEscalation, privileged, capabilities }, field) => {
    const grant = privileged ? 'privileged' : capabilities?.add?.find((name) => name === 'CAP_SYS_ADMIN');
    if (allowPrivilegeEscalation !== false || !grant) return;
    field.at('allowPrivilegeEscalation').invalid(`cannot be false together with ${grant}`, 'Remove one of the two.');
  },
);

export const podSecurity = object({
  ...inherited,
  fsGroup: id,
  fsGroupChangePolicy: nonEmpty(choice('Always', 'OnRootMismatch')),
  supplementalGroups: list(id),
  supplementalGroupsPolicy: nonEmpty(choice('Merge', 'Strict')),
  seLinuxChangePolicy: nonEmpty(choice('Recursive', 'MountOption')),
  sysctls: list(object({ name: required(textAs(sysctlName)), value: text }), uniqueBy('name')),
});
