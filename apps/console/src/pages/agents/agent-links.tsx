import { Fragment } from 'react';
import { AgentLink } from '../../ui/index.js';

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
