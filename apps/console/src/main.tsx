import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { createHashRouter, RouterProvider } from 'react-router';
import { queries } from './api/queries.js';
import { takeSignInLink } from './api/session.js';
import { ROUTES } from './routes.js';
import './styles/tokens.css';
import './styles/base.css';
import './ui/ui.css';

// Before the router, so that the link's token stays in no entry of the history.
takeSignInLink();
addEventListener('popstate', takeSignInLink);

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <RouterProvider router={createHashRouter(ROUTES)} />
    </QueryClientProvider>
  </StrictMode>,
);
