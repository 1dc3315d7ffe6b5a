import { closestName, parseQuantity } from '@podwright/pod-model';
import type { Field } from './field';
import { qualifiedName } from './formats';
import { choice, quantity, text, type Format } from './shapes';
import { duplicateCheck, dictionary, list, object, required, type Rule } from './structures';

const STANDARD = ['cpu', 'memory', 'ephemeral-storage'];
const isHugePages = (name: string): boolean => name.startsWith('hugepages-');
const isExtended = (name: string): boolean => name.includes('/') && !name.includes('kubernetes.io/');

const resourceName: Format = (name) => {
  if (name.includes('/') || isHugePages(name)) return qualifiedName(name);
  if (STANDARD.includes(name)) return undefined;
  const near = closestName(name, STANDARD);
  const fix = near ? `Did you mean ${near}?` : `Use ${STANDARD.join(', ')}, or a full name such as example.com/gpu.`;
  return { message: 'is not a resource of containers', fix };
};

export const resourceList = dictionary(quantity, resourceName, '0');

type Amounts = Record<string, string>;

function checkAmounts({ requests = {}, limits = {} }: { requests?: Amounts; limits?: Amounts }, field: Field): void {
  for (const [name, request] of Object.entries(requests)) {
    const limit = Object.hasOwn(limits, name) ? limits[name] : undefined;
    const at = field.at('requests', name);
    if (isExtended(name) || isHugePages(name)) {
      if (limit !== undefined && parseQuantity(limit) === parseQuantity(request)) continue;
      at.invalid('cannot be overcommitted, so it needs an equal limit', `Set its limit to ${request}.`);
    } else if (limit !== undefined && parseQuantity(request) > parseQuantity(limit)) {
      at.invalid(`${request} is more than the limit of ${limit}`, 'Lower the request, or raise the limit.');
    }
  }
  for (const [name, limit] of Object.entries(limits)) {
    const at = field.at('limits', name);
    if (isExtended(name) && !Number.isInteger(parseQuantity(limit))) at.invalid('must be a whole number', 'Round it.');
    if (!isHugePages(name)) continue;
    if (!isWholePages(limit, name)) at.invalid('must be a whole number of pages', 'Use a multiple of the page size.');
    if (!(requests.cpu ?? requests.memory ?? limits.cpu ?? limits.memory)) {
      at.forbid('huge pages need cpu or memory to be set too', 'Add a memory limit.');
    }
  }
}

function isWholePages(amount: string, name: string): boolean {
  try {
    return parseQuantity(amount) % parseQuantity(name.slice('hugepages-'.length)) === 0;
  } catch {
    return false;
  }
}

const uniqueClaims: Rule<{ name?: string; request?: string }[]> = (all, field) => {
  const checkUnique = duplicateCheck();
  all.forEach(({ name, request }, index) => checkUnique(request ? `${name}/${request}` : name, field.at(index)));
};

export const resources = object(
  {
    limits: resourceList,
    requests: resourceList,
    claims: list(object({ name: required(text), request: text }), uniqueClaims),
  },
  checkAmounts,
);

export const resizePolicy = object({
  resourceName: required(choice('cpu', 'memory')),
  restartPolicy: required(choice('NotRequired', 'RestartContainer')),
});
