import { defineAgent } from 'muster-bus';
import { findOrder } from './records.js';

export default defineAgent({ name: 'orders', description: 'Looks an order up.', run: findOrder });
