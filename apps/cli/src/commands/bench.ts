import type { Command } from 'commander';
import { systemClock as clock } from '#clock';
import { parseDuration } from '#contracts';
import { MusterClient } from '#sdk';
import { Checker, definitionsFor, NAMESPACE, RUN_TTL, type Shape, WORKFLOW } from '../bench/chain.js';
import { offerLoad, type Outcome } from '../bench/load.js';
import { serveEcho } from '../bench/serve-echo.js';
import { findBroker } from '../broker/find-broker.js';
import type { Define } from '../commands.js';
import { locate } from '../connect.js';
import { CliError, usageError } from '../errors.js';
import { duration, wholeNumber } from '../options/parsers.js';
import { count, formatBytes, roughly } from '../output/format.js';
import { printFields } from '../output/table.js';
import { dim, stderr, stdout } from '../output/terminal.js';
import type { GlobalOptions } from '../program.js';

const MAX_DURATION_MS = 3_600_000;
/** Of the payloads of all open runs, which the coordinator holds in memory. */
const MAX_OPEN_BYTES = 256 * 1024 * 1024;

interface Options extends Shape, GlobalOptions {
  runs: number;
  duration: string;
}

export const define: Define = (command) =>
  command
    .option('--runs <n>', 'start at most this many', wholeNumber(1, 10_000_000), 10_000)
    .option('--duration <duration>', 'start none after this long, up to 1h', duration, '30s')
    .option('--open <n>', 'runs at once', wholeNumber(1, 5000), 100)
    .option('--steps <n>', 'in each run, one after another', wholeNumber(1, 100), 5)
    .option('--bytes <n>', 'of each payload', wholeNumber(0, 1_000_000), 1000)
    .action(bench);

async function bench(this: Command): Promise<void> {
  const options = this.optsWithGlobals<Options>();
  const durationMs = checkedDurationMs(options);
  const { url, token } = await locate(options);
  const settings = await findBroker(
    options,
    "The benchmark serves an agent of its own. Set MUSTER_AMQP_URL to the fleet's broker.",
  );

  const client = new MusterClient({ url, token, namespace: NAMESPACE, maxConnections: options.open });
  await client.apply(definitionsFor(options));
  const stopEcho = await serveEcho(client, settings, options);
  const outcome = await measure(client, options, durationMs).finally(stopEcho);
  const { failed, firstFailure } = outcome;
  // A start whose answer was lost may have left a run. If this fails too, its TTL ends it.
  if (failed > 0) await client.cancelMatching({ reason: 'The benchmark is over.' }).catch(() => undefined);
  client.close();

  if (failed > 0) process.exitCode = 1;
  const report = reportOn(outcome, options);
  if (options.json) stdout.json(report);
  else printReport(report);
  if (failed > 0)
    throw new CliError('runs-failed', `${count(failed, 'run')} failed. The first: ${firstFailure ?? ''}`);
}

function checkedDurationMs({ namespace, duration: text, open, steps, bytes }: Options): number {
  const durationMs = parseDuration(text) ?? 0;
  if (namespace !== undefined) throw usageError(`The benchmark always runs in the namespace ${NAMESPACE}.`);
  if (durationMs === 0 || durationMs > MAX_DURATION_MS)
    throw usageError('--duration must be from 1ms to 1h.');
  if (open * steps * bytes > MAX_OPEN_BYTES)
    throw usageError(`--open times --steps times --bytes must be at most ${formatBytes(MAX_OPEN_BYTES)}.`);
  return durationMs;
}

/** The first Ctrl-C lets the open runs end, and the report is still given. */
async function measure(client: MusterClient, options: Options, durationMs: number): Promise<Outcome> {
  const { open, runs } = options;
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort();
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  if (!options.json)
    stderr.line(dim(`Up to ${count(runs, 'run')} in ${options.duration}, in the namespace ${NAMESPACE}`));
  const checker = new Checker(options);
  const outcome = await offerLoad(
    clock,
    { open, runs, durationMs, signal: interrupted.signal },
    async (run) =>
      checker.flawIn(
        run,
        await client.start({ workflow: WORKFLOW, input: checker.inputOf(run) }, { wait: RUN_TTL }),
      ),
  );
  process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  return outcome;
}

function reportOn({ elapsedMs, latenciesMs, failed }: Outcome, { open, steps, bytes }: Shape) {
  const completed = latenciesMs.length;
  const perSecond = (total: number): number => Math.round((total * 10_000) / Math.max(1, elapsedMs)) / 10;
  const percentile = (percent: number): number | null =>
    latenciesMs[Math.ceil((completed * percent) / 100) - 1] ?? null;
  return {
    namespace: NAMESPACE,
    open,
    steps,
    bytes,
    completed,
    failed,
    elapsedMs,
    runsPerSecond: perSecond(completed),
    stepsPerSecond: perSecond(completed * steps),
    latencyMs: { p50: percentile(50), p90: percentile(90), p99: percentile(99), max: percentile(100) },
  };
}

function printReport(report: ReturnType<typeof reportOn>): void {
  const { open, steps, bytes, completed, elapsedMs, runsPerSecond, stepsPerSecond, latencyMs } = report;
  const latencies = Object.entries(latencyMs).flatMap(([name, ms]) =>
    ms === null ? [] : `${name} ${roughly(ms)}`,
  );
  printFields({
    Load: `Up to ${count(open, 'run')} open, of ${count(steps, 'step')} with ${formatBytes(bytes)} each`,
    Completed: `${count(completed, 'run')} in ${roughly(elapsedMs)}, with every output checked`,
    Throughput: `${count(stepsPerSecond, 'step')} a second, ${count(runsPerSecond, 'run')} a second`,
    'Time per run': latencies.join(', ') || undefined,
  });
}
