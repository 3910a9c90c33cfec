import type { ComponentType } from 'react';
import type { RouteObject } from 'react-router';
import { Broken, NotFound } from './shell/dead-ends.js';
import { ForViewers } from './shell/for-viewers.js';
import { Shell } from './shell/shell.js';
import { Loading } from './ui/index.js';

/** A page is loaded when it is first visited. */
const page = (path: string, load: () => Promise<{ default: ComponentType }>): RouteObject => ({
  path,
  lazy: async () => ({ Component: (await load()).default }),
  ErrorBoundary: Broken,
  hydrateFallbackElement: <Loading what="the page" />,
});

export const ROUTES: RouteObject[] = [
  {
    Component: Shell,
    children: [
      page('runs/new', () => import('./pages/runs/start-page.js')),
      page('runs/:id', () => import('./pages/run/run-page.js')),
      {
        Component: ForViewers,
        children: [
          page('/', () => import('./pages/home/home-page.js')),
          page('runs', () => import('./pages/runs/runs-page.js')),
          page('reviews/:id', () => import('./pages/review/review-page.js')),
          page('agents', () => import('./pages/agents/agents-page.js')),
          page('agents/:name', () => import('./pages/agents/agent-page.js')),
          page('contracts', () => import('./pages/contracts/contracts-page.js')),
          page('contracts/:name', () => import('./pages/contracts/contract-page.js')),
          page('audit', () => import('./pages/audit/audit-page.js')),
        ],
      },
      page('*', () => Promise.resolve({ default: NotFound })),
    ],
  },
];
