import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listenOnLoopback } from './loopback.js';

/** One dimension for each. */
const MEANINGS = [/refund|money back/gi, /parcel|delivery/gi, /password|log in/gi];

/** Stands in for an OpenAI-compatible endpoint. It answers out of order, and refuses the word "unembeddable". */
export async function mockEmbeddings() {
  const requests: { model: string; input: string[]; authorization?: string }[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body: any) => {
      requests.push({ ...body, authorization: request.headers.authorization });
      const data = body.input.map((text: string, index: number) => ({
        index,
        embedding: [...MEANINGS.map((meaning) => text.match(meaning)?.length ?? 0), 0.1],
      }));
      const isRefused = request.url !== '/v1/embeddings' || body.input.join().includes('unembeddable');
      response.writeHead(isRefused ? 400 : 200).end(JSON.stringify({ data: data.reverse() }));
    });
  });
  const origin = await listenOnLoopback(server);
  return {
    url: `${origin}/v1`,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
