import { killTrees } from './process-tree.js';

// Reads `watch PID` and `kill PID`, one to a line. However the gateway ends, the kernel closes this pipe.

const watched = new Set<number>();
let unfinishedLine = '';

try {
  for await (const chunk of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = (unfinishedLine + chunk).split('\n');
    unfinishedLine = lines.pop() ?? '';
    const doomed: number[] = [];
    for (const line of lines) {
      const [order, pid] = line.split(' ');
      if (order === 'watch') watched.add(Number(pid));
      else doomed.push(Number(pid));
    }
    // All that were named together share one search.
    killTrees(doomed);
    for (const pid of doomed) watched.delete(pid);
  }
} finally {
  killTrees([...watched]);
}
