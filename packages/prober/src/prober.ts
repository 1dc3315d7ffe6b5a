import { isIPv6, SocketAddress } from 'node:net';
import { messageOf, PodwrightError, silentLog } from '@podwright/contracts';
import type { Clock, Log, ProbeAttempt, ProbeHandler, Prober } from '@podwright/contracts';
import type { ProbeSettings, ProbeTarget, ResultsCache } from '@podwright/contracts';
import { PROBE_KINDS } from '@podwright/pod-model';
import { bindCheck, constantCheck } from './checks/bind';
import { callHook } from './checks/hook';
import { UNVERIFIED } from './checks/context';
import { WARM_GAP_MS } from './scheduling/loop';
import { startProbing, type BoundProbe, type BoundSubject } from './scheduling/probing';
import { createTicker } from './scheduling/ticker';
import { createResolver } from './wire/resolver';

export interface ProberOptions {
  cache: ResultsCache;
  clock: Clock;
  /** By the name that a probe asks for. `exec`, `httpGet`, `tcpSocket` and `grpc` replace the built-in ones. */
  handlers?: Record<string, ProbeHandler>;
  /** The shortest period that a probe may have: 100 ms unless set. For exec probes it is never below a second. */
  minPeriodMs?: number;
  /** `pod-only` refuses probes and hooks whose `host` is not one of the pod's addresses. */
  probeHosts?: 'any' | 'pod-only';
  /** Told of an `onAttempt` that throws, and of attempts that the agent lacked the resources to make. */
  log?: Log;
}

const EXEC_MIN_PERIOD_MS = 1000;
const EXEC_WARM_GAP_MS = 250;
// The runtime times a command from when it starts. A runtime that is slow to start it must not get a container killed.
const EXEC_SLACK_MS = 120_000;
const MAX_EXPECTED_BYTES = 64 * 1024;
const SHORTAGE_LOG_GAP_MS = 60_000;

/** The prober of a node agent: it probes the instances that it is told of, and keeps their results in the cache. */
export function createProber(options: ProberOptions): Prober {
  const { cache, clock, handlers, minPeriodMs = 100, probeHosts = 'any', log = silentLog } = options;
  const deps = { ticker: createTicker(clock), resolver: createResolver() };
  let shortageLoggedAt = -Infinity;

  function onShortage(error: string): void {
    if (clock.monotonic() - shortageLoggedAt < SHORTAGE_LOG_GAP_MS) return;
    shortageLoggedAt = clock.monotonic();
    log.warn('The agent lacks the resources to probe. Such attempts count as nothing', { error });
  }

  function refusal(host: string | undefined, target: ProbeTarget): string | undefined {
    if (probeHosts === 'any' || isOwnHost(host, target)) return undefined;
    return `host ${JSON.stringify(host)} is not an address of the pod, and this node has --probe-hosts pod-only`;
  }

  function bind(asked: ProbeSettings, target: ProbeTarget): BoundProbe {
    const { action, timeoutMs } = asked;
    const periodMs = Math.max(asked.periodMs, minPeriodMs, action.exec ? EXEC_MIN_PERIOD_MS : 1);
    const refused = refusal((action.httpGet ?? action.tcpSocket)?.host, target);
    const context = {
      target,
      timeoutMs,
      tls: UNVERIFIED,
      redial: true,
      execSlackMs: EXEC_SLACK_MS,
      maxExpectedBytes: MAX_EXPECTED_BYTES,
      // Outputs become events, through which a tenant could otherwise read whatever the node can reach.
      showsReplies: action.httpGet?.expect != null && isOwnHost(action.httpGet.host, target),
    };
    return {
      settings: periodMs === asked.periodMs ? asked : { ...asked, periodMs },
      check: refused
        ? constantCheck({ status: 'error', reason: 'forbidden', output: refused })
        : bindCheck(action, context, handlers),
      warmGapMs: action.exec ? EXEC_WARM_GAP_MS : WARM_GAP_MS,
    };
  }

  return {
    start(subject) {
      const { instanceId, target, ageMs, restored } = subject;
      const probes: BoundSubject['probes'] = {};
      for (const kind of PROBE_KINDS) {
        const settings = subject.probes[kind];
        if (settings) probes[kind] = bind(settings, target);
      }
      const onAttempt = (attempt: ProbeAttempt): void => {
        if (attempt.result.reason === 'no-resources') onShortage(attempt.result.output);
        try {
          subject.onAttempt?.(attempt);
        } catch (error) {
          log.warn('A probe observer failed', { instanceId, error: messageOf(error) });
        }
      };
      const onChange: BoundSubject['onChange'] = (change) => cache.set({ instanceId, ...change });
      const probing = startProbing(deps, { probes, ageMs, restored, onAttempt, onChange });
      let stopped = false;
      return {
        drain: () => probing.drain(),
        stop() {
          // By a second call, the results under this ID may be those of a later `start`.
          if (stopped) return;
          stopped = true;
          probing.stop();
          cache.delete(instanceId);
        },
      };
    },
    async callHook(action, target, signal) {
      const refused = refusal(action.host, target);
      if (refused) throw new PodwrightError('permission-denied', refused);
      return callHook(action, { target, clock, resolver: deps.resolver, signal, onShortage });
    },
  };
}

function isOwnHost(host: string | undefined, { addresses }: ProbeTarget): boolean {
  return !host || addresses.map(canonical).includes(canonical(host));
}

/** An IPv6 address has many spellings. */
function canonical(host: string): string {
  return isIPv6(host) && !host.includes('%') ? new SocketAddress({ address: host, family: 'ipv6' }).address : host;
}
