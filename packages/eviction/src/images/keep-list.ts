import { PodwrightError, type StoredImage } from '@podwright/contracts';
import { parseImageName } from '@podwright/pod-model';

/** The ways to write a stored name: with and without its tag, and for Docker Hub with and without what is implied. */
function spellingsOf(name: string): string[] {
  const parsed = parseImageName(name);
  if (!parsed) return [name];
  const { registry = 'docker.io', repository, tag, digest } = parsed;
  const short = repository.replace(/^library\//, '');
  const repositories =
    registry === 'docker.io'
      ? [short, short.includes('/') ? short : `library/${short}`].flatMap((path) => [path, `docker.io/${path}`])
      : [`${registry}/${repository}`];
  return repositories.flatMap((each) => [
    each,
    ...(tag ? [`${each}:${tag}`] : []),
    ...(digest ? [`${each}@${digest}`] : []),
  ]);
}

/** Tells whether the list has an image. An entry is a name, which without a tag stands for every tag, or a prefix and `*`. */
export function keepList(entries: string[]): (image: StoredImage) => boolean {
  const tests = entries.map((entry): ((spelling: string) => boolean) => {
    if (/^[^*\s]*\*$/.test(entry)) return (spelling) => spelling.startsWith(entry.slice(0, -1));
    // A runtime stores a tag and a digest as two names, and the digest is what a pull goes by.
    const wanted = entry.replace(/:[^:/@]+@/, '@');
    if (parseImageName(entry)) return (spelling) => spelling === wanted;
    throw new PodwrightError(
      'invalid-config',
      `imageGCKeep: ${JSON.stringify(entry)} is neither an image's name, such as nginx:1.27, nor a prefix that ends in *.`,
    );
  });
  return ({ names }) => names.flatMap(spellingsOf).some((spelling) => tests.some((test) => test(spelling)));
}
