import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { systemClock } from '#clock';
import { AllowList } from './allow-list.js';
import { guardedPost, type Resolve } from './guarded-post.js';

const listOf = (...entries: string[]) => new AllowList(entries, 'THE_LIST');

describe('an allow-list', () => {
  const list = listOf('https://hooks.example.com', 'https://*.example.org', 'loopback', '10.1.0.0/16');

  test.each([
    'https://hooks.example.com/any/path?x=1',
    'https://HOOKS.example.com:443/',
    'https://a.b.example.org/',
    'http://localhost:9/',
    'http://[::1]:9/',
  ])('has %s', (url) => expect(list.objectionTo(new URL(url))).toBeUndefined());

  test.each([
    'http://hooks.example.com/',
    'https://hooks.example.com:8443/',
    'https://hooks.example.com.other.test/',
    'https://hooks.example.com@other.test/',
    'https://user:password@hooks.example.com/',
    'https://example.org/',
    'https://notexample.org/',
    'https://a.example.org:8443/',
    'https://other.test/.example.org',
    'http://localhost.other.test/',
    'ftp://localhost/',
    'http://10.1.0.1/',
  ])('lacks %s', (url) => expect(list.objectionTo(new URL(url))).toEqual(expect.any(String)));

  test('lets a name lead only to public addresses and to listed ranges', () => {
    const open = ['93.184.215.14', '172.32.0.1', '2606:2800::1', '10.1.2.3'];
    const closed =
      `0.0.0.0 10.2.0.1 100.64.0.1 127.0.0.1 169.254.1.1 172.31.0.1 192.168.0.1 224.0.0.1 255.255.255.255
      :: ::1 ::ffff:127.0.0.1 ::ffff:a02:1 64:ff9b::a02:1 2002:a02:1:: fd00::1 fe80::1 ff02::1`.split(/\s+/);
    expect([...open, ...closed].filter((address) => list.letsResolve('hooks.example.com', address))).toEqual(
      open,
    );
    expect(['127.0.0.1', '::1', ...open].filter((address) => list.letsResolve('localhost', address))).toEqual(
      ['127.0.0.1', '::1'],
    );
  });
});

describe('a guarded post', () => {
  const servers: Server[] = [];
  afterAll(() => servers.forEach((server) => server.close()));

  async function receiver(answer: RequestListener = (_request, response) => response.end()) {
    const server = createServer(answer).listen(0, '127.0.0.1');
    servers.push(server);
    await once(server, 'listening');
    const seen = { port: (server.address() as AddressInfo).port, connections: 0 };
    server.on('connection', () => (seen.connections += 1));
    return seen;
  }
  const post = (url: string, list: AllowList, resolve?: Resolve) =>
    guardedPost({ url, headers: {}, body: '{}' }, list, systemClock, resolve);

  test('makes no connection to an origin that is not listed', async () => {
    const unlisted = await receiver();
    await expect(post(`http://127.0.0.1:${unlisted.port}/`, listOf())).rejects.toThrow('is not in the');
    expect(unlisted.connections).toBe(0);
  });

  test('follows no redirect', async () => {
    const unlisted = await receiver();
    const location = `http://127.0.0.1:${unlisted.port}/`;
    const listed = await receiver((_request, response) => response.writeHead(307, { location }).end());
    const origin = `http://127.0.0.1:${listed.port}`;
    await expect(post(origin, listOf(origin))).rejects.toThrow('The receiver answered 307.');
    expect(unlisted.connections).toBe(0);
  });

  test('connects to the address that it checked, and only if its range is listed', async () => {
    const inner = await receiver();
    const origin = `http://hooks.test:${inner.port}`;
    const asked: string[] = [];
    const resolve: Resolve = async (name) => (asked.push(name), [{ address: '127.0.0.1', family: 4 }]);

    await expect(post(origin, listOf(origin, 'loopback'), resolve)).rejects.toThrow(
      'hooks.test leads to 127.0.0.1, which is not public. If that is meant, add its range to THE_LIST.',
    );
    expect(inner.connections).toBe(0);

    await post(origin, listOf(origin, '127.0.0.0/8'), resolve);
    expect([inner.connections, asked]).toEqual([1, ['hooks.test', 'hooks.test']]);
  });
});
