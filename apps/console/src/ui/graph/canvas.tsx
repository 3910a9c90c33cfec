import {
  BaseEdge,
  type Edge,
  type EdgeProps,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  type ReactFlowInstance,
} from '@xyflow/react';
import {
  type CSSProperties,
  type FocusEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from 'react';
import { type Arrow, type Box, curveThrough, type Direction, type Layout, layOut } from './lay-out.js';
import '@xyflow/react/base.css';
import './canvas.css';

const MARGIN = 24;
/** Smaller than this, text can't be read, so a large graph begins at one box rather than whole. */
const LEAST_FIRST_ZOOM = 0.6;
const ZOOM_STEP = 1.25;
const DRAWN_UNSEEN = 150;

type BoxNode = Node<{ content: ReactNode }>;
type ArrowEdge = Edge<{ course: Layout['courses'][number] | undefined }>;

const NODE_TYPES = {
  box: ({ id, data }: NodeProps<BoxNode>) => (
    <div className="canvas-box" data-box={id}>
      <Handle type="target" position={Position.Top} isConnectable={false} />
      {data.content}
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </div>
  ),
};

const EDGE_TYPES = {
  arrow: ({ data, label, markerEnd }: EdgeProps<ArrowEdge>) =>
    data?.course && (
      <>
        <BaseEdge path={curveThrough(data.course.points)} markerEnd={markerEnd} interactionWidth={0} />
        {label && <text {...data.course.labelAt}>{label}</text>}
      </>
    ),
};

interface CanvasProps {
  label: string;
  /** Make each one's content a link or a button, so that the keyboard reaches it. */
  boxes: (Box & { content: ReactNode })[];
  arrows: (Arrow & { isDashed?: boolean | undefined })[];
  /** @default 'down' */
  direction?: Direction;
  /** The box to begin at, if not all of them fit. */
  startAt?: string | undefined;
}

/** A graph that lays itself out, and can be dragged and zoomed. It is heavy, so import it lazily. */
export function Canvas({ label, boxes, arrows, direction = 'down', startAt }: CanvasProps) {
  const frame = useRef<HTMLDivElement>(null);
  const wasMoved = useRef(false);
  const [flow, setFlow] = useState<ReactFlowInstance<BoxNode, ArrowEdge>>();
  // What the boxes hold changes all the time, and must not move them.
  const shape = JSON.stringify([
    boxes.map(({ id, width, height }) => ({ id, width, height })),
    arrows.map((arrow) => ({ from: arrow.from, to: arrow.to, label: arrow.label })),
    direction,
  ]);
  const layout = useMemo(() => layOut(...(JSON.parse(shape) as Parameters<typeof layOut>)), [shape]);

  const nodes = boxes.map(({ id, width, height, content }, index): BoxNode => {
    const position = layout.corners[index] ?? { x: 0, y: 0 };
    return { id, type: 'box', position, width, height, measured: { width, height }, data: { content } };
  });
  const edges = arrows.map((arrow, index): ArrowEdge => ({
    id: String(index),
    type: 'arrow',
    source: arrow.from,
    target: arrow.to,
    label: arrow.label,
    className: arrow.isDashed ? 'canvas-dashed' : '',
    ariaLabel: `From ${arrow.from} to ${arrow.to}`,
    markerEnd: { type: MarkerType.ArrowClosed, color: 'var(--line-strong)', width: 16, height: 16 },
    data: { course: layout.courses[index] },
  }));

  function centreOn(id: string | undefined, zoom: number): void {
    const node = nodes.find((each) => each.id === id) ?? nodes[0];
    if (!node) return;
    const { position, width = 0, height = 0 } = node;
    void flow?.setCenter(position.x + width / 2, position.y + height / 2, { zoom });
  }
  function fit(leastZoom: number): void {
    const { clientWidth = 0, clientHeight = 0 } = frame.current ?? {};
    const zoom = Math.min(1, (clientWidth - MARGIN) / layout.width, (clientHeight - MARGIN) / layout.height);
    const [x, y] = [(clientWidth - layout.width * zoom) / 2, (clientHeight - layout.height * zoom) / 2];
    if (zoom < leastZoom) centreOn(startAt, leastZoom);
    else void flow?.setViewport({ x, y, zoom });
  }
  function followFocus({ target, currentTarget }: FocusEvent<HTMLElement>): void {
    const box = target.closest<HTMLElement>('[data-box]');
    if (!box || !target.matches(':focus-visible')) return;
    currentTarget.querySelector('.react-flow')?.scrollTo(0, 0);
    const [inner, outer] = [box.getBoundingClientRect(), currentTarget.getBoundingClientRect()];
    const isInView =
      inner.left >= outer.left &&
      inner.right <= outer.right &&
      inner.top >= outer.top &&
      inner.bottom <= outer.bottom;
    if (!isInView) centreOn(box.dataset.box, flow?.getZoom() ?? 1);
  }

  function zoomBy(factor: number): void {
    wasMoved.current = true;
    void flow?.zoomTo(flow.getZoom() * factor);
  }

  // A graph that changes must not be snatched from somebody who has moved it.
  const begin = useEffectEvent(() => {
    if (!wasMoved.current) fit(LEAST_FIRST_ZOOM);
  });
  useEffect(() => {
    const resizes = new ResizeObserver(() => begin());
    if (flow && frame.current) resizes.observe(frame.current);
    return () => resizes.disconnect();
  }, [flow, layout]);

  return (
    <div
      ref={frame}
      className="canvas"
      role="group"
      aria-label={label}
      style={{ '--wide': layout.width + 2 * MARGIN, '--tall': layout.height + 2 * MARGIN } as CSSProperties}
      onFocus={followFocus}
    >
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onInit={setFlow}
        onMove={(gesture) => (wasMoved.current ||= gesture !== null)}
        onlyRenderVisibleElements={boxes.length > DRAWN_UNSEEN}
        minZoom={0.02}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        panActivationKeyCode={null}
        zoomOnScroll={false}
        preventScrolling={false}
        proOptions={{ hideAttribution: true }}
      />
      <div className="canvas-tools">
        <button aria-label="Zoom in" onClick={() => zoomBy(ZOOM_STEP)}>
          +
        </button>
        <button aria-label="Zoom out" onClick={() => zoomBy(1 / ZOOM_STEP)}>
          −
        </button>
        <button onClick={() => fit(0)}>Fit</button>
      </div>
    </div>
  );
}
