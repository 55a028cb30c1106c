"""Prints the first import that is sure to be reached and to fail. It reads the user's files, and runs none of them."""

from __future__ import annotations

import ast
import json
import os
import re
import sys
from importlib.util import find_spec

# Code that uses one of these names may end the program, or provide a module, before the next import.
UNSURE = re.compile(r"_?exit|quit|SystemExit|exec[lvpe]*|open|write_text|write_bytes|modules|meta_path|path_hooks|addsitedir")

with open("names", encoding="utf-8") as listing:
    names = listing.read().split("\n")
own = {part.split(".")[0] for name in names for part in name.split("/")}
seen = set()


def is_unsure(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return bool(UNSURE.fullmatch(node.attr)) or node.attr == "path" and getattr(node.value, "id", "") != "os"
    if isinstance(node, (ast.alias, ast.ImportFrom)):
        return (getattr(node, "name", "") or getattr(node, "module", "") or "").partition(".")[0] in own
    return isinstance(node, ast.Name) and (node.id == "path" or bool(UNSURE.fullmatch(node.id)))


def follow(folder: str, module: str) -> bool:
    """Reads the declared files that importing a module would run, and reports whether there are any."""
    found = False
    for part in filter(None, module.split(".")):
        folder = os.path.join(folder, part)
        for name in os.path.join(folder, "__init__.py"), folder + ".py":
            if os.path.isfile(os.path.join("declared", name)):
                read(name)
                found = True
                break
    return found


def check(name: str, line: int, module: str) -> None:
    top = module.partition(".")[0]
    if top in sys.modules or find_spec(top):
        return
    if top not in own:
        print(json.dumps({"file": name, "line": line, "module": top, "python": sys.executable}))
    elif follow(os.path.dirname(names[0]), module):
        return
    sys.exit()


def read(name: str) -> None:
    if name in seen:
        return
    seen.add(name)
    with open(os.path.join("declared", name), "rb") as file:
        statements = ast.parse(file.read()).body
    last_import = max((i for i, s in enumerate(statements) if isinstance(s, (ast.Import, ast.ImportFrom))), default=-1)
    for i, statement in enumerate(statements):
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                check(name, statement.lineno, alias.name)
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                module = f"{statement.module or ''}.{alias.name}"
                if statement.level == 0:
                    check(name, statement.lineno, module)
                elif statement.level == 1:
                    follow(os.path.dirname(name), module)
        # A function that comes after a file's imports is seldom called before the importer's next one.
        elif (i < last_import or not isinstance(statement, (ast.FunctionDef, ast.ClassDef))) and any(map(is_unsure, ast.walk(statement))):
            sys.exit()


del sys.path[0]
read(names[0])
