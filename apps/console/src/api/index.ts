export { ApiError, call, download, path, send, withQuery } from './http.js';
export { isOutage, queries, useAction, useApi, useEvery, useNames } from './queries.js';
export { useIdentity, useRole } from './roles.js';
