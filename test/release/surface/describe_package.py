"""Prints the public names of a package as an area of the surface: see shape.ts."""

import ast
import dataclasses
import importlib
import inspect
import json
import re
import sys
import typing
from collections.abc import Callable
from typing import Any

Shape = dict[str, Any]
Field = tuple[str, Shape, bool]

overloads: dict[str, list[Callable[..., Any]]] = {}


def keep_overload(function: Callable[..., Any]) -> Callable[..., Any]:
    overloads.setdefault(f"{function.__module__}.{function.__qualname__}", []).append(function)
    return function


# Python 3.10 forgets them.
typing.overload = keep_overload
package = importlib.import_module(sys.argv[1])
PROTOCOLS = {"__call__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__", "__aiter__"}


def object_of(fields: list[Field]) -> Shape:
    return {
        "type": "object",
        "properties": {name: shape for name, shape, _ in fields},
        "required": [name for name, _, is_required in fields if is_required],
    }


def of_annotation(annotation: object) -> Shape:
    if annotation is inspect.Signature.empty:
        return {}
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    # Module paths are private, and are printed differently by different versions of Python.
    return of_syntax(ast.parse(re.sub(r"~|(?:\w+\.)+(?=\w)", "", text), mode="eval").body)


def of_syntax(node: ast.expr) -> Shape:
    if isinstance(node, ast.BinOp):
        return {"anyOf": [of_syntax(node.left), of_syntax(node.right)]}
    if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "Optional":
        return {"anyOf": [of_syntax(node.slice), {"type": "None"}]}
    if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "Union":
        return {"anyOf": [of_syntax(member) for member in getattr(node.slice, "elts", [])]}
    text = ast.unparse(node)
    if typing.is_typeddict(getattr(package, text, None)):
        return {"$ref": text}
    return {} if text in ("Any", "object") else {"type": text}


def of_function(function: Callable[..., Any], skipped: int = 0) -> Shape:
    forms = overloads.get(f"{function.__module__}.{function.__qualname__}", [function])
    return {"anyOf": [of_signature(form, skipped) for form in forms]}


def of_signature(function: Callable[..., Any], skipped: int) -> Shape:
    signature = inspect.signature(function)
    fields: list[Field] = []
    for place, one in enumerate(list(signature.parameters.values())[skipped:], 1):
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind)
        fields.append((stars or one.name, of_annotation(one.annotation), not stars and one.default is one.empty))
        if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD):
            fields.append((f"parameter {place}", {"enum": [one.name]}, False))
    kind = "coroutine function" if inspect.iscoroutinefunction(function) else "function"
    return {"type": kind, "takes": object_of(fields), "gives": of_annotation(signature.return_annotation)}


def of_class(made: type) -> Shape:
    own = [base for base in reversed(made.__mro__) if base.__module__.startswith(package.__name__)]
    members: dict[str, Shape] = {f"is a {base.__name__}": {} for base in made.__mro__[1:] if base not in own}
    for base in own:
        members |= {name: {} for name in re.findall(r"self\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(base))}
        members |= {name: of_annotation(kind) for name, kind in inspect.get_annotations(base).items()}
        for name, member in vars(base).items():
            if isinstance(member, property) and member.fget:
                members[name] = of_signature(member.fget, skipped=1)["gives"]
            elif isinstance(member, (staticmethod, classmethod)):
                members[name] = of_function(getattr(made, name))
            elif inspect.isfunction(member) and (name in PROTOCOLS or not name.startswith("_")):
                members[name] = of_function(member, skipped=1)
    initializer = inspect.getattr_static(made, "__init__")
    if dataclasses.is_dataclass(made) or inspect.isfunction(initializer):
        members["new"] = of_function(initializer, skipped=1)
    public = [name for name in members if name in PROTOCOLS or not name.startswith("_")]
    return object_of([(name, members[name], True) for name in public])


def of_dict(made: Any) -> Shape:
    fields = inspect.get_annotations(made).items()
    return object_of([(name, of_annotation(kind), name in made.__required_keys__) for name, kind in fields])


entries: dict[str, Shape] = {}
shapes: dict[str, Shape] = {}
for exported in package.__all__:
    value = getattr(package, exported)
    if typing.is_typeddict(value):
        shapes[exported] = of_dict(value)
        entries[exported] = {"names": {"$ref": exported}}
    elif inspect.isclass(value):
        entries[exported] = {"gives": of_class(value)}
    else:
        entries[exported] = {"gives": of_function(value) if callable(value) else {}}
print(json.dumps({"entries": entries, "shapes": shapes}))
