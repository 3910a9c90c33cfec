import { Link } from 'react-router';
import { path } from '../../api/index.js';

/** @param name With or without a version, such as `ticket.triage@1`. */
export const ContractLink = ({ name }: { name: string }) => <Link to={path`/contracts/${name}`}>{name}</Link>;
