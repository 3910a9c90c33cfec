import { unescape } from 'node:querystring';

/** A silent connection is given up after two to three of these. A URL's own `?heartbeat=` overrides it. */
const HEARTBEAT_SECONDS = 5;

/** One address of the broker. */
export interface Endpoint {
  /** Without the credentials, so that no error or log can repeat them. */
  url: string;
  /** The same, without its query, which is this process's own business. */
  address: string;
  host: string;
  user: string;
  password: string;
}

const isAnonymous = ({ username, password }: URL): boolean => username === '' && password === '';

export function userIn(address: string): string {
  const url = new URL(address);
  return isAnonymous(url) ? 'guest' : unescape(url.username);
}

export const vhostIn = (address: string): string => unescape(new URL(address).pathname.slice(1)) || '/';

export function parseEndpoints(urls: string[]): Endpoint[] {
  if (urls.length === 0) throw new Error('The list of broker addresses is empty.');
  return urls.map((text, index) => {
    const url = URL.parse(text);
    if (!url?.hostname || !['amqp:', 'amqps:'].includes(url.protocol)) {
      throw new Error(
        `Broker address ${index + 1} is not of the form amqp://USER:PASSWORD@HOST:PORT/VHOST or amqps://…. ` +
          'Percent-encode any / ? or # in the password.',
      );
    }
    const user = userIn(text);
    const password = isAnonymous(url) ? 'guest' : unescape(url.password);
    url.username = url.password = '';
    const address = `${url.protocol}//${url.host}${url.pathname}`;
    if (!url.searchParams.has('heartbeat')) url.searchParams.set('heartbeat', `${HEARTBEAT_SECONDS}`);
    return { url: url.href, address, host: url.host, user, password };
  });
}
