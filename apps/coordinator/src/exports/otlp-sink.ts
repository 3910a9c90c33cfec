import { type HrTime, type SpanContext, SpanKind, SpanStatusCode, TraceFlags } from '@opentelemetry/api';
import type { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { EXCHANGES, taskRoute } from '#bus';
import { systemClock } from '#clock';
import type { ExportSink } from '#control';
import type { Run } from '#engine';
import { type FindTrace, Sampling, type SpanRecord, spansOf, type Trace } from '#insight';

type ReadableSpan = Parameters<OTLPTraceExporter['export']>[0][number];

export interface OtlpOptions {
  url: string;
  protocol: 'http/protobuf' | 'http/json';
  sample: number;
  instance: string;
}

const KINDS = { internal: SpanKind.INTERNAL, client: SpanKind.CLIENT };
const SCOPE = { name: 'muster-bus' };

const hrTime = (ms: number): HrTime => [Math.floor(ms / 1000), Math.round((ms % 1000) * 1e6)];

const defined = (attributes: SpanRecord['attributes']): SpanRecord['attributes'] =>
  Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));

/**
 * Hands spans to the official exporter, which reads the standard variables for headers, TLS and compression.
 * There is no tracer: the ids and times are the trace's own, and are known only afterwards.
 */
export class OtlpSink implements ExportSink<SpanRecord> {
  readonly name = 'otlp';

  private constructor(
    private readonly exporter: Pick<OTLPTraceExporter, 'export'>,
    private readonly resource: Resource,
    private readonly sampling: Sampling,
  ) {}

  static async open({ url, protocol, sample, instance }: OtlpOptions): Promise<OtlpSink> {
    const { OTLPTraceExporter: Exporter } = await (protocol === 'http/json'
      ? import('@opentelemetry/exporter-trace-otlp-http')
      : import('@opentelemetry/exporter-trace-otlp-proto'));
    const resource = resourceFromAttributes({ 'service.name': 'muster', 'service.instance.id': instance });
    const given = detectResources({ detectors: [envDetector] });
    return new OtlpSink(new Exporter({ url }), resource.merge(given), new Sampling(sample));
  }

  wants(run: Run): boolean {
    return this.sampling.mayExport(run);
  }

  async *itemsOf(closed: Trace, namespace: string, find: FindTrace): AsyncGenerator<SpanRecord> {
    const routing = { namespace, exchange: EXCHANGES.tasks, keyOf: taskRoute };
    for await (const trace of this.sampling.tracesFor(closed, find))
      yield* spansOf(trace, routing, systemClock.now());
  }

  send(spans: SpanRecord[]): Promise<void> {
    return new Promise((resolve, reject) => {
      const readable = spans.map((span) => this.readable(span));
      this.exporter.export(readable, ({ error }) => (error ? reject(error) : resolve()));
    });
  }

  private readable(span: SpanRecord): ReadableSpan {
    const { traceId, spanId, parentSpanId, startMs, errorType } = span;
    const contextOf = (id: string): SpanContext => ({ traceId, spanId: id, traceFlags: TraceFlags.SAMPLED });
    // Coordinators' clocks can differ by a little.
    const endMs = Math.max(startMs, span.endMs);
    return {
      name: span.name,
      kind: KINDS[span.kind],
      spanContext: () => contextOf(spanId),
      parentSpanContext: parentSpanId === undefined ? undefined : contextOf(parentSpanId),
      startTime: hrTime(startMs),
      endTime: hrTime(endMs),
      duration: hrTime(endMs - startMs),
      ended: true,
      status: { code: errorType === undefined ? SpanStatusCode.UNSET : SpanStatusCode.ERROR },
      attributes: defined({ ...span.attributes, 'error.type': errorType }),
      links: span.links.map((id) => ({ context: contextOf(id) })),
      events: span.events.map(({ name, atMs, attributes }) => ({
        name,
        time: hrTime(atMs),
        attributes: defined(attributes),
      })),
      resource: this.resource,
      instrumentationScope: SCOPE,
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    };
  }
}
