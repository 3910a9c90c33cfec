// For `node --import`: as the process ends, it writes the URL of every script that it loaded to $LOADS_FILE.
import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { isMainThread } from 'node:worker_threads';

function record() {
  const urls = [];
  const session = new Session();
  session.connect();
  // A debugger that attaches is told of each script so far, whichever module system loaded it.
  session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  writeFileSync(process.env.LOADS_FILE, urls.join('\n'));
}

if (isMainThread) process.once('exit', record);
