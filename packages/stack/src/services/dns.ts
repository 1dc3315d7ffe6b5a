import packet, { type Answer, type DecodedPacket, type Packet, type Question } from 'dns-packet';
import type { DnsMessage } from './helper/program';
import { CLUSTER_DOMAIN, targetPortOf, type Endpoint, type Service } from './service';

export interface ServiceEntry {
  service: Service;
  clusterIp?: string;
  endpoints: Endpoint[];
}

export interface Zone {
  entries: ServiceEntry[];
  askUpstream: (query: DnsMessage) => Promise<string | undefined>;
}

const RCODE = { ok: 0, serverFailure: 2, noSuchName: 3 };
const RCODE_BITS = 0xf;
/** Short, because a headless Service's records follow readiness. */
const TTL_SECONDS = 1;
const PLAIN_UDP_BYTES = 512;
const MAX_ALIASES = 8;
const POD_NAME = new RegExp(`^(\\d{1,3}(?:-\\d{1,3}){3})\\.[^.]+\\.pod\\.${CLUSTER_DOMAIN}$`);

const isInCluster = (name: string): boolean => `.${name}`.endsWith(`.${CLUSTER_DOMAIN}`);

/** Answers for the cluster's names, and passes any other query on unchanged. It rejects for what is not a query. */
export async function answerQuery(message: DnsMessage, zone: Zone): Promise<string> {
  const query = packet.decode(Buffer.from(message.base64, 'base64'));
  const question = query.questions![0]!;
  const records = zone.entries.flatMap(recordsOf);
  const name = question.name.toLowerCase();
  if (!isInCluster(name) && !records.some((record) => record.name === name)) {
    return (
      (await zone.askUpstream(message)) ?? encodeReply(query, { rcode: RCODE.serverFailure, answers: [] }, message)
    );
  }
  return encodeReply(query, await resolve(question, records, zone), message);
}

interface Resolution {
  rcode: number;
  answers: Answer[];
}

async function resolve(question: Question, records: Answer[], zone: Zone, depth: number = 0): Promise<Resolution> {
  const name = question.name.toLowerCase();
  const podIp = POD_NAME.exec(name)?.[1]?.replaceAll('-', '.');
  const named: Answer[] = podIp ? [{ type: 'A', name, data: podIp }] : records.filter((record) => record.name === name);
  if (named.length === 0) return isInCluster(name) ? { rcode: RCODE.noSuchName, answers: [] } : ask(question, zone);

  // Some resolvers vary the case of a name, and want it back as they wrote it.
  const asAsked = (record: Answer): Answer => ({ ...record, name: question.name, ttl: TTL_SECONDS }) as Answer;
  const [first] = named;
  if (first?.type !== 'CNAME' || question.type === 'CNAME') {
    return { rcode: RCODE.ok, answers: named.filter(({ type }) => type === question.type).map(asAsked) };
  }
  if (depth === MAX_ALIASES) return { rcode: RCODE.serverFailure, answers: [] };
  const { answers } = await resolve({ ...question, name: first.data }, records, zone, depth + 1);
  return { rcode: RCODE.ok, answers: [asAsked(first), ...answers] };
}

async function ask(question: Question, { askUpstream }: Zone): Promise<Resolution> {
  const id = Math.floor(Math.random() * 2 ** 16);
  const query = packet.encode({ type: 'query', id, flags: packet.RECURSION_DESIRED, questions: [question] });
  const reply = await askUpstream({ base64: query.toString('base64'), tcp: false });
  if (!reply) return { rcode: RCODE.serverFailure, answers: [] };
  const { flags = 0, answers = [] } = packet.decode(Buffer.from(reply, 'base64'));
  return { rcode: flags & RCODE_BITS, answers };
}

/** The records of Kubernetes' DNS specification. */
function recordsOf({ service, clusterIp, endpoints }: ServiceEntry): Answer[] {
  const name = `${service.name}.${service.namespace}.svc.${CLUSTER_DOMAIN}`;
  if (service.type === 'ExternalName') return [{ type: 'CNAME', name, data: service.externalName! }];

  const addressRecords = (owner: string, ip: string): Answer[] => [
    { type: 'A', name: owner, data: ip },
    { type: 'PTR', name: `${ip.split('.').reverse().join('.')}.in-addr.arpa`, data: owner },
  ];
  const portRecords = (target: string, pod?: Endpoint['pod']): Answer[] =>
    service.ports.flatMap((each): Answer[] => {
      const port = pod ? targetPortOf(each, pod) : each.port;
      if (port === undefined) return [];
      const names = each.name ? [name, `_${each.name}._${each.protocol.toLowerCase()}.${name}`] : [name];
      return names.map((owner) => ({ type: 'SRV', name: owner, data: { target, port, priority: 0, weight: 100 } }));
    });
  const ofEndpoints = endpoints.flatMap(({ pod, ip }): Answer[] => {
    const hostname = pod.spec.subdomain === service.name ? pod.spec.hostname : undefined;
    const own = `${hostname ?? ip.replaceAll('.', '-')}.${name}`;
    if (service.type !== 'Headless') return hostname ? addressRecords(own, ip) : [];
    return [{ type: 'A', name, data: ip }, ...addressRecords(own, ip), ...portRecords(own, pod)];
  });
  return clusterIp ? [...addressRecords(name, clusterIp), ...portRecords(name), ...ofEndpoints] : ofEndpoints;
}

/** What does not fit a datagram is cut and marked, so that the resolver asks again over TCP. */
function encodeReply(query: DecodedPacket, { rcode, answers }: Resolution, { tcp }: DnsMessage): string {
  const offered = query.additionals?.find((record) => record.type === 'OPT')?.udpPayloadSize ?? 0;
  const room = tcp ? 2 ** 16 - 1 : Math.max(offered, PLAIN_UDP_BYTES);
  const echoed = (query.flags ?? 0) & packet.RECURSION_DESIRED;
  let flags = echoed | packet.AUTHORITATIVE_ANSWER | packet.RECURSION_AVAILABLE | rcode;
  const reply: Packet = { type: 'response', id: query.id, questions: query.questions, answers };
  for (; answers.length > 0 && packet.encodingLength(reply) > room; answers.pop()) flags |= packet.TRUNCATED_RESPONSE;
  return packet.encode({ ...reply, flags }).toString('base64');
}
