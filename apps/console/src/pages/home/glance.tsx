import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Activity, AgentView, FleetStatus, Tally } from '#contracts';
import { useApi } from '../../api/index.js';
import { AgentLink, Card, count, counted, dollars, Loaded, Meter } from '../../ui/index.js';

const BUSIEST = 4;
const MIB = 1024 * 1024;

const closedIn = ({ completed, failed, canceled, rejected }: Tally): number =>
  completed + failed + canceled + rejected;

interface GaugeProps {
  label: string;
  value: number;
  max: number;
  after?: string;
  children?: ReactNode;
}

function Gauge({ label, value, max, after = '', children = label }: GaugeProps) {
  return (
    <div className="home-gauge">
      <span>{children}</span>
      <span className="muted">
        {count(value)} of {count(max)}
        {after}
      </span>
      <Meter label={label} value={value} max={max} />
    </div>
  );
}

export function OpenWork({ status, agents }: { status: FleetStatus; agents: AgentView[] }) {
  const load = ({ inFlight, waiting, ceiling }: AgentView): number => (inFlight + waiting) / ceiling;
  const busiest = agents.filter((agent) => load(agent) > 0).sort((a, b) => load(b) - load(a));
  return (
    <Card title="Open work">
      <Gauge label="Open runs" value={status.openRuns} max={status.maxOpenRuns} />
      <Gauge
        label="Stored"
        value={Math.ceil(status.bytes / MIB)}
        max={Math.ceil(status.maxBytes / MIB)}
        after=" MiB"
      />
      <p className="muted">
        {counted(status.slots, 'task')} in flight, and {count(status.waiting)} at gates.
      </p>
      {busiest.slice(0, BUSIEST).map(({ name, inFlight, ceiling, waiting }) => (
        <Gauge
          key={name}
          label={`Tasks of ${name}`}
          value={inFlight}
          max={ceiling}
          after={waiting > 0 ? `, ${count(waiting)} waiting` : ''}
        >
          <AgentLink name={name} />
        </Gauge>
      ))}
      {Boolean(status.parked) && (
        <Link to="/audit?view=parked">{counted(status.parked ?? 0, 'parked message')}</Link>
      )}
    </Card>
  );
}

export function LastHour() {
  return (
    <Card title="The last hour">
      <Loaded query={useApi<Activity>('/activity')} what="the last hour">
        {({ total, minutes }) => (
          <>
            <dl className="home-figures">
              <div>
                <dt>Runs closed</dt>
                <dd>{count(closedIn(total))}</dd>
              </div>
              <div>
                <dt>Failed</dt>
                <dd>{total.failed > 0 ? <Link to="/runs?state=failed">{count(total.failed)}</Link> : 0}</dd>
              </div>
              <div>
                <dt>Tokens</dt>
                <dd>{count(total.inputTokens + total.outputTokens)}</dd>
              </div>
              <div>
                <dt>Spent</dt>
                <dd>{dollars(total.costUsd)}</dd>
              </div>
            </dl>
            {closedIn(total) > 0 && <Bars minutes={minutes} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Bars({ minutes }: Pick<Activity, 'minutes'>) {
  const peak = Math.max(...minutes.map(closedIn));
  const height = (runs: number) => ({ height: `${(runs / peak) * 100}%` });
  return (
    <figure>
      <div className="home-bars" role="img" aria-label={`Runs closed by the minute, at most ${count(peak)}`}>
        {minutes.map((minute) => (
          <div
            key={minute.at}
            title={`${new Date(minute.at).toLocaleTimeString()}: ${count(closedIn(minute))} closed, ${count(minute.failed)} failed`}
          >
            <span data-tone="bad" style={height(minute.failed)} />
            <span data-tone="busy" style={height(closedIn(minute) - minute.failed)} />
          </div>
        ))}
      </div>
      <figcaption className="home-axis muted">
        <span>1 h ago</span>
        <span>up to {count(peak)} a minute</span>
        <span>now</span>
      </figcaption>
    </figure>
  );
}
