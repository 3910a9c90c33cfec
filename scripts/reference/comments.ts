import { readFileSync } from 'node:fs';
import ts from 'typescript';
import { inProject } from '../schemas/types.js';

export interface Commented {
  name: string;
  text: string;
  /** The text of each tag, such as `@remedy`, by its name. */
  tags: Partial<Record<string, string>>;
}

/** The members of an object literal that a file declares, each with its doc comment. Throws if one has none. */
export function commentsIn(file: string, constant: string): Commented[] {
  const source = ts.createSourceFile(
    file,
    readFileSync(inProject(file), 'utf8'),
    ts.ScriptTarget.Latest,
    true,
  );
  let value = source.statements
    .filter(ts.isVariableStatement)
    .flatMap(({ declarationList }) => declarationList.declarations)
    .find(({ name }) => name.getText() === constant)?.initializer;
  while (value && (ts.isAsExpression(value) || ts.isSatisfiesExpression(value))) value = value.expression;
  if (!value || !ts.isObjectLiteralExpression(value)) throw new Error(`${file} has no object ${constant}.`);

  return value.properties.map((member) => {
    const name = (member.name ?? member).getText().replaceAll("'", '');
    const comment = ts.getJSDocCommentsAndTags(member).find(ts.isJSDoc);
    const text = ts.getTextOfJSDocComment(comment?.comment);
    if (!text) throw new Error(`${name} in ${file} needs a doc comment, which the manual shows.`);
    const tags = comment?.tags?.map(
      (tag) => [tag.tagName.text, ts.getTextOfJSDocComment(tag.comment)] as const,
    );
    return { name, text, tags: Object.fromEntries(tags ?? []) };
  });
}
