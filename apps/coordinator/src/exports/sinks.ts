import { DEFAULT_XAPI_BASE, type Logger, type XapiStatement } from '#contracts';
import type { ExportSink } from '#control';
import { statementsOf, Vocabulary } from '#insight';
import { RecordStore, type Settings } from '#service';

type Given = Partial<Settings> & Pick<Settings, 'instance'>;

/** Where the settings send closed runs. */
export async function sinksFor(settings: Given, logger: Logger): Promise<ExportSink[]> {
  return [await spanSink(settings, logger), statementSink(settings)].flatMap((sink) => sink ?? []);
}

/** OpenTelemetry is loaded only where an endpoint is set. */
async function spanSink(settings: Given, logger: Logger): Promise<ExportSink | undefined> {
  const {
    otlpEndpoint,
    otlpTracesEndpoint,
    otlpProtocol = 'http/protobuf',
    spanSample = 1,
    instance,
  } = settings;
  const url = otlpTracesEndpoint ?? (otlpEndpoint && `${otlpEndpoint}/v1/traces`);
  if (!url) return undefined;
  // The variable may be meant for the agents that share this environment, so it must not stop the service.
  if (otlpProtocol === 'grpc') {
    logger.warn({}, 'No spans are exported: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.');
    return undefined;
  }
  const { OtlpSink } = await import('./otlp-sink.js');
  return OtlpSink.open({ url, protocol: otlpProtocol, sample: spanSample, instance });
}

function statementSink({
  xapiUrl,
  xapiAuth,
  xapiBase = DEFAULT_XAPI_BASE,
}: Given): ExportSink<XapiStatement> | undefined {
  if (xapiUrl === undefined) return undefined;
  const store = new RecordStore(xapiUrl, xapiAuth);
  return {
    name: 'xapi',
    wants: () => true,
    itemsOf: (trace, namespace) => statementsOf(trace, new Vocabulary(xapiBase, namespace)),
    send: (statements) => store.push(statements),
  };
}
