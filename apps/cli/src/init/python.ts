import {
  readme,
  RUN_STEP,
  schemaLine,
  type Setting,
  type Step,
  type Template,
  WORKFLOW,
} from './template.js';
import { pythonPackage } from './vendor.js';

const AGENT = `import re

from muster_bus import Task, agent


@agent(concurrency=8)
def summarise(input: dict[str, str], task: Task) -> dict[str, str]:
    task.progress({"characters": len(input["text"])})
    # Call a model here. task.stopped is set once the work is no longer wanted.
    return {"summary": re.split(r"(?<=[.!?])\\s", input["text"])[0]}
`;

const DEFINITION = `kind: Agent
name: summarise
description: Gives the first sentence of a text.
---
`;

const STEPS: Step[] = [
  ['python3 -m venv .venv && .venv/bin/pip install -r requirements.txt', 'once'],
  ['muster dev agents', 'the fleet; it applies definitions as you save them'],
  ['.venv/bin/python -m muster_bus agents/summarise.py', 'in a second terminal; restart it after a change'],
  [RUN_STEP[0], 'in a third'],
];

export function pythonProject({ name, packageFolder }: Setting): Template {
  const copy = pythonPackage(packageFolder);
  const requirement = `./${copy.path}`;
  return {
    files: {
      'requirements.txt': `${requirement}\n`,
      '.gitignore': `.venv/\n__pycache__/\n*.egg-info/\n${copy.path}/build/\n.env\n`,
      'README.md': readme(name, 'Agents and workflows for Muster. Both are in `agents/`.', STEPS),
      'agents/summarise.py': AGENT,
      'agents/digest.yaml': schemaLine(`../${copy.path}`) + DEFINITION + WORKFLOW,
    },
    steps: STEPS,
    manifest: { file: 'requirements.txt', ifKept: `it needs the line "${requirement}"` },
    copy,
  };
}
