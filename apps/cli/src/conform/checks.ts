import { type AckReply, type DoctorFinding, formatDuration, sha256 } from '#contracts';
import { type Entry, isOutcome, isSignOfLife, type Probe } from './probe.js';

/** What the consumer did. A probe is absent if an earlier one showed that it would tell nothing. */
export interface Transcript {
  /** Its first ack and its first outcome get no verdict. */
  worked: Probe;
  /** It is told to stop, and is then delivered again. */
  stopped?: Probe;
  /** How many replies it had when it was delivered again. */
  repliesBeforeRedelivery?: number;
  /** Its hash header is false. */
  corrupted?: Probe;
  /** Its heartbeats are told to stop. */
  canceled?: Probe;
  /** What was wrong with replies as messages, each said once. */
  flaws: Set<string>;
  /** Whether its replies gave an address for verdicts. */
  isAnswerable: boolean;
}

export const FALSE_HASH = sha256('');

/** `skip` means that the consumer gave no occasion to tell. */
export type Check = Omit<DoctorFinding, 'status'> & { status: 'ok' | 'skip' | 'fail' };

type Result = Omit<Check, 'check'>;
type Terms = { leaseMs: number; patienceMs: number; hasHandshake: boolean };
type Rule = (transcript: Transcript, terms: Terms) => Result;

const ok = (found: string): Result => ({ status: 'ok', found });
const skip = (found: string, remedy?: string): Result => ({ status: 'skip', found, remedy });
const fail = (found: string, remedy: string): Result => ({ status: 'fail', found, remedy });

const NOT_REACHED = skip('An earlier failure left no way to tell.');
const TOO_QUICK = skip('Its work ended too soon to tell.', 'Give an --input that takes longer than --lease.');

const acksIn = (entries: readonly Entry[] = []): AckReply[] =>
  entries.flatMap(({ reply }) => (reply.type === 'ack' ? reply : []));
const firstRuled = (probe: Probe | undefined, verdict: string): Entry | undefined =>
  probe?.entries.find(({ ruling }) => ruling?.verdict === verdict);
const outcomesOf = ({ entries }: Probe): Entry[] => entries.filter(({ reply }) => isOutcome(reply));

/** The first reply that was sent too late to have crossed this one's verdict on its way. */
const straggler = (entries: readonly Entry[], ruled: Entry, { leaseMs }: Terms): Entry | undefined =>
  entries.find(({ atMs }) => atMs > ruled.atMs + leaseMs / 2);

const messages: Rule = ({ flaws }) =>
  flaws.size === 0
    ? ok('Each reply is valid, and is sent as it should be.')
    : fail([...flaws].join(' '), 'See Replies and Verdicts in docs/protocol.md.');

const ack: Rule = ({ worked }) => {
  const first = worked.entries[0]?.reply;
  if (!first) return NOT_REACHED;
  if (first.type === 'nack')
    return fail(
      `It declined the task: ${first.error.message}`,
      "Take a task with fields that you don't know.",
    );
  return first.type === 'ack'
    ? ok('It acks before anything else.')
    : fail(
        `Its first reply is a ${first.type}.`,
        'Ack first. If the agent has `handshake: false`, give --no-handshake.',
      );
};

const hash: Rule = ({ worked, corrupted }) => {
  const [first] = acksIn(worked.entries);
  if (!first) return NOT_REACHED;
  const remedy = "Send `sha256:` and the lowercase hex digest of the body's bytes, as they came.";
  if (first.hash !== worked.hash) return fail("Its ack has a hash that is not the task's.", remedy);
  if (!corrupted) return NOT_REACHED;
  const answer = corrupted.entries[0]?.reply;
  if (answer?.type === 'ack' && answer.hash === FALSE_HASH)
    return fail('It copies the header muster-hash.', remedy);
  return answer
    ? ok('It hashes the bytes that it got.')
    : fail('It said nothing to a task with a false muster-hash.', 'Send a nack with the code hash-mismatch.');
};

const repeatsAck: Rule = ({ worked, isAnswerable }, { patienceMs }) => {
  const [first, second] = acksIn(worked.entries);
  const remedy = 'Verdicts can be lost: send the same ack again until it is answered.';
  if (!first || !isAnswerable || (!second && worked.entries.length > 1)) return NOT_REACHED;
  if (!second) return fail(`It did not ack again within ${formatDuration(patienceMs)}.`, remedy);
  return second.nonce === first.nonce
    ? ok('It sends an unanswered ack again.')
    : fail('It changed the nonce when it acked again.', remedy);
};

const waitsForGo: Rule = ({ worked }) => {
  if (worked.entries[0]?.reply.type !== 'ack') return NOT_REACHED;
  const early = worked.entries.find(({ reply, ruling }) => reply.type !== 'ack' || ruling)?.reply;
  return early && early.type !== 'ack'
    ? fail(
        `It sent a ${early.type} before its ack was cleared.`,
        'Start only on a `go` that has your own nonce.',
      )
    : ok('It starts neither on silence, nor on the `go` for another nonce.');
};

const heartbeats: Rule = ({ worked }, { leaseMs }) => {
  const go = firstRuled(worked, 'go');
  const [outcome] = outcomesOf(worked);
  if (!go || !outcome) return NOT_REACHED;
  const times = worked.entries
    .filter(
      ({ reply, atMs }) =>
        atMs > go.atMs && atMs < outcome.atMs && (isSignOfLife(reply) || reply.type === 'checkpoint'),
    )
    .map(({ atMs }) => atMs);
  const longestMs = [...times, outcome.atMs].reduce(
    (longest, atMs, index) => Math.max(longest, atMs - (times[index - 1] ?? go.atMs)),
    0,
  );
  if (longestMs > leaseMs) {
    const found = `It was silent for ${formatDuration(longestMs)}, under a lease of ${formatDuration(leaseMs)}.`;
    return fail(
      found,
      "Send a heartbeat every third of the task's leaseMs, from a thread that the work can't block.",
    );
  }
  return outcome.atMs - go.atMs > leaseMs ? ok('It keeps its lease while it works.') : TOO_QUICK;
};

const outcome: Rule = ({ worked }, { hasHandshake }) => {
  const [first, ...others] = outcomesOf(worked).map(({ reply }) => reply);
  const remedy = "Send one result or failure, within the task's timeoutMs.";
  if (!first)
    return hasHandshake && !firstRuled(worked, 'go')
      ? NOT_REACHED
      : fail('It sent no valid outcome.', remedy);
  const other = others.find(({ type }) => type !== first.type);
  if (other) return fail(`It sent a ${first.type}, and then a ${other.type}.`, remedy);
  return ok(`It ends with a ${first.type}${first.type === 'failure' ? `, ${first.error.code}` : ''}.`);
};

const repeatsOutcome: Rule = ({ worked, stopped }, terms) => {
  const [first, second] = outcomesOf(worked);
  const remedy = 'Send the outcome again until it is answered, and then no more.';
  if (!first || !stopped) return NOT_REACHED;
  if (!second)
    return fail(
      `It did not send its ${first.reply.type} again within ${formatDuration(terms.patienceMs)}.`,
      remedy,
    );
  const late = straggler(worked.entries, second, terms);
  return late
    ? fail(`It sent a ${late.reply.type} after its outcome was accepted.`, remedy)
    : ok('It sends an outcome again until it is answered.');
};

const obeysStop: Rule = ({ stopped, repliesBeforeRedelivery }, terms) => {
  const stop = firstRuled(stopped, 'stop');
  if (!stopped || !stop) return NOT_REACHED;
  const entries = stopped.entries.slice(0, repliesBeforeRedelivery);
  const late = entries.find(({ reply }) => reply.type !== 'ack') ?? straggler(entries, stop, terms);
  return late
    ? fail(
        `After \`stop\` it went on, with a further ${late.reply.type}.`,
        'On `stop`, settle the delivery and drop the task.',
      )
    : ok('It drops a task that is not cleared.');
};

const freshNonce: Rule = ({ worked, stopped, repliesBeforeRedelivery }) => {
  const [first] = acksIn(stopped?.entries);
  if (!first) return NOT_REACHED;
  const again = acksIn(stopped?.entries.slice(repliesBeforeRedelivery));
  if (again.length === 0) return skip('It did not ack a second delivery of a task.');
  const isReused =
    again.every(({ nonce }) => nonce === first.nonce) || acksIn(worked.entries)[0]?.nonce === first.nonce;
  return isReused
    ? fail(
        'It used one nonce for two deliveries, so a task could start twice.',
        'Take a random nonce for each delivery.',
      )
    : ok('Each delivery has a nonce of its own.');
};

const obeysCancel: Rule = ({ stopped, canceled }, terms) => {
  const stop = firstRuled(canceled, 'stop');
  if (!stopped) return NOT_REACHED;
  if (!canceled || !stop)
    return skip('It sent no heartbeat, by which it would hear of a cancel.', TOO_QUICK.remedy);
  const late = straggler(canceled.entries, stop, terms);
  return late
    ? fail(`It sent a ${late.reply.type} after a heartbeat got \`stop\`.`, 'On `stop`, abandon the work.')
    : ok('It falls silent when a heartbeat gets `stop`.');
};

const WITH_HANDSHAKE = {
  messages,
  ack,
  hash,
  'repeats-ack': repeatsAck,
  'waits-for-go': waitsForGo,
  'fresh-nonce': freshNonce,
  'obeys-stop': obeysStop,
  heartbeats,
  'obeys-cancel': obeysCancel,
  outcome,
  'repeats-outcome': repeatsOutcome,
};

export const judge = (transcript: Transcript, terms: Terms): Check[] =>
  Object.entries(terms.hasHandshake ? WITH_HANDSHAKE : { messages, outcome }).map(([check, rule]) => ({
    check,
    ...rule(transcript, terms),
  }));
