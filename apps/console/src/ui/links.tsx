import { Fragment } from 'react';
import { Link } from 'react-router';
import { path, withQuery } from '../api/index.js';

/** A run's page, with this step's panel open. */
export const pageOfStep = (run: string, step: string | undefined): string =>
  withQuery(path`/runs/${run}`, { step });

/** Runs that start together begin alike, so it shows the id's end. */
export const RunLink = ({ id }: { id: string }) => (
  <Link to={path`/runs/${id}`} title={id} className="unbroken">
    <code>…{id.slice(-8)}</code>
  </Link>
);

export const AgentLink = ({ name }: { name: string }) => <Link to={path`/agents/${name}`}>{name}</Link>;

export const AgentLinks = ({ names, none = 'None' }: { names: string[]; none?: string }) => (
  <span>
    {names.length === 0 && <span className="muted">{none}</span>}
    {names.map((name, at) => (
      <Fragment key={name}>
        {at > 0 && ', '}
        <AgentLink name={name} />
      </Fragment>
    ))}
  </span>
);

/** @param name With or without a version, such as `ticket.triage@1`. */
export const ContractLink = ({ name }: { name: string }) => <Link to={path`/contracts/${name}`}>{name}</Link>;
