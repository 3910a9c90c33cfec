import { Link } from 'react-router';
import { path, withQuery } from '../../api/index.js';

export const StepLink = ({ run, step }: { run: string; step: string }) => (
  <Link to={withQuery(path`/runs/${run}`, { step })}>{step}</Link>
);
