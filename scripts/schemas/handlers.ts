import ts from 'typescript';
import { inProject } from './types.js';

/** What a controller's method shows of its route. */
export interface Handler {
  controller: string;
  name: string;
  symbol: ts.Symbol | undefined;
  statuses: number[];
  query: ts.Type | undefined;
  body: ts.Type | undefined;
  answer: ts.Type;
  /** The functions that it calls, and as `call.NAME`, the members of its `Call` that it uses. */
  uses: Set<string>;
  /** Those of text, such as `text/csv`, that it answers with. */
  mediaTypes: Set<string>;
}

const COORDINATOR = inProject('apps/coordinator/src/');
const METHODS = ['Get', 'Post', 'Put', 'Patch', 'Delete', 'Options'];

/** The text of a decorator's argument. Undefined if there is no such decorator. */
function argumentOf(node: ts.HasDecorators, decorator: string): string | undefined {
  const call = ts
    .getDecorators(node)
    ?.map(({ expression }) => expression)
    .filter(ts.isCallExpression)
    .find(({ expression }) => expression.getText() === decorator);
  const argument = call?.arguments[0];
  return call && (argument && ts.isLiteralExpression(argument) ? argument.text : '');
}

/** By route, as the table of rules names them. */
export function findHandlers(program: ts.Program): Map<string, Handler> {
  const handlers = new Map<string, Handler>();
  const files = program.getSourceFiles().filter(({ fileName }) => fileName.startsWith(COORDINATOR));
  for (const controller of files.flatMap(({ statements }) => statements.filter(ts.isClassDeclaration))) {
    const prefix = argumentOf(controller, 'Controller');
    for (const member of controller.members.filter(ts.isMethodDeclaration)) {
      for (const method of METHODS) {
        const rest = argumentOf(member, method);
        if (rest === undefined) continue;
        const path = [prefix, rest].filter(Boolean).join('/');
        const status = Number(argumentOf(member, 'HttpCode') ?? (method === 'Post' ? 201 : 200));
        const handler = readHandler(program.getTypeChecker(), member, status);
        handlers.set(`${method.toUpperCase()} /${path}`, {
          ...handler,
          controller: controller.name?.text.replace(/Controller$/, '') ?? '',
        });
      }
    }
  }
  return handlers;
}

function readHandler(checker: ts.TypeChecker, method: ts.MethodDeclaration, status: number) {
  const isCall = (type: ts.Type): type is ts.TypeReference => type.getSymbol()?.name === 'Call';
  const awaited = (type: ts.Type): ts.Type => checker.getAwaitedType(type) ?? type;
  const call = method.parameters.map((parameter) => checker.getTypeAtLocation(parameter)).find(isCall);
  const signature = checker.getSignatureFromDeclaration(method);
  const handler: Omit<Handler, 'controller'> = {
    name: method.name.getText(),
    symbol: checker.getSymbolAtLocation(method.name),
    statuses: [status],
    query: call && checker.getTypeArguments(call)[0],
    body: undefined,
    answer: awaited(signature?.getReturnType() ?? checker.getAnyType()),
    uses: new Set(),
    mediaTypes: new Set(),
  };

  const followed = new Set<ts.Node>();
  function follow(callee: ts.Node | undefined): void {
    if (!callee || followed.has(callee) || callee.getSourceFile() !== method.getSourceFile()) return;
    followed.add(callee);
    visit(callee);
  }

  function visit(node: ts.Node): void {
    if (ts.isPropertyAccessExpression(node) && isCall(checker.getTypeAtLocation(node.expression))) {
      const { parent, name } = node;
      handler.uses.add(`call.${name.text}`);
      if (name.text === 'body') handler.body = awaited(checker.getTypeAtLocation(parent));
      if (name.text === 'csv') handler.mediaTypes.add('text/csv');
      if (name.text === 'setStatus' && ts.isCallExpression(parent))
        handler.statuses.push(
          ...parent.arguments.filter(ts.isNumericLiteral).map(({ text }) => Number(text)),
        );
    } else if (ts.isBindingElement(node) && isCall(checker.getTypeAtLocation(node.parent))) {
      handler.uses.add(`call.${node.name.getText()}`);
    } else if (ts.isCallExpression(node)) {
      handler.uses.add(node.expression.getText());
      follow(checker.getResolvedSignature(node)?.declaration);
    }
    node.forEachChild(visit);
  }

  follow(method);
  return handler;
}
