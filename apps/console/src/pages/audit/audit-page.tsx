import { Page, Tabs } from '../../ui/index.js';
import { Deviations } from './deviations.js';
import { Leaks } from './leaks.js';
import { Parked } from './parked.js';
import { Routes } from './routes.js';
import './audit.css';

export default function AuditPage() {
  return (
    <Page title="Audit">
      <Tabs
        label="Audits"
        views={{
          routes: { title: 'Routes', content: <Routes /> },
          leaks: { title: 'Leaks', content: <Leaks /> },
          deviations: { title: 'Deviations', content: <Deviations /> },
          parked: { title: 'Parked', content: <Parked /> },
        }}
      />
    </Page>
  );
}
