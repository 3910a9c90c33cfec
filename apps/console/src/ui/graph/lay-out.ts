import { graphlib, layout, type Point } from '@dagrejs/dagre';

export interface Box {
  id: string;
  width: number;
  height: number;
}

export interface Arrow {
  from: string;
  to: string;
  label?: string | undefined;
}

export type Direction = 'down' | 'right';

export interface Layout {
  width: number;
  height: number;
  /** Each box's top left corner, and each arrow's course, in the order given. */
  corners: Point[];
  courses: { points: Point[]; labelAt: Point }[];
}

/** Above this, the best ranking takes seconds. */
const FINELY_RANKED = 150;
const LABEL = { characterWidth: 7, height: 18 };

/** Cycles are allowed, and so are several arrows between two boxes. Every arrow's ends must be among the boxes. */
export function layOut(boxes: Box[], arrows: Arrow[], direction: Direction): Layout {
  // Dagre keeps its nodes in plain objects, where an id such as `constructor` would not be safe.
  const keys = new Map(boxes.map(({ id }, index) => [id, `box${index}`]));
  const keyOf = (id: string): string => keys.get(id) ?? id;
  const graph = new graphlib.Graph({ multigraph: true });
  const whole = {
    rankdir: direction === 'down' ? 'TB' : 'LR',
    ranker: boxes.length > FINELY_RANKED ? 'longest-path' : 'network-simplex',
    nodesep: 24,
    ranksep: 36,
    width: 0,
    height: 0,
  };
  const placed = boxes.map(({ id, width, height }) => ({ key: keyOf(id), width, height, x: 0, y: 0 }));
  const drawn = arrows.map(({ from, to, label = '' }) => ({
    ends: [keyOf(from), keyOf(to)] as const,
    width: label.length * LABEL.characterWidth,
    height: label ? LABEL.height : 0,
    labelpos: 'c',
    points: [] as Point[],
    x: 0,
    y: 0,
  }));
  graph.setGraph(whole);
  for (const box of placed) graph.setNode(box.key, box);
  for (const [index, arrow] of drawn.entries()) graph.setEdge(...arrow.ends, arrow, String(index));
  if (boxes.length > 0) layout(graph);
  return {
    width: whole.width,
    height: whole.height,
    corners: placed.map(({ x, y, width, height }) => ({ x: x - width / 2, y: y - height / 2 })),
    courses: drawn.map(({ points, x, y }) => ({ points, labelAt: { x, y } })),
  };
}

/** An SVG path that rounds the corners between the points. */
export function curveThrough(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const next = points[index + 1];
      if (index === 0) return `M${x},${y}`;
      if (!next) return index === 1 ? `L${x},${y}` : '';
      const end = index === points.length - 2 ? next : { x: (x + next.x) / 2, y: (y + next.y) / 2 };
      return `Q${x},${y} ${end.x},${end.y}`;
    })
    .join('');
}
