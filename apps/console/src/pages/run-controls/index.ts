import './run-controls.css';

export { FreezeButton, FreezeNotice } from './freeze.js';
export { Reveal } from './reveal.js';
export { RunActions } from './run-actions.js';
export { RunNotices } from './run-notices.js';
export { StepActions } from './step-actions.js';
