import { Link } from 'react-router';
import { useRole } from '../../api/index.js';

export const StartLink = () =>
  useRole('submitter') && (
    <Link className="button primary" to="/runs/new">
      Start a run
    </Link>
  );
