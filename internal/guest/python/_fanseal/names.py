"""Lets two files, each with a namespace of its own, see each other's top-level names.

Python has no hook for a missing global that leaves the others fast. So just
those uses that need the other file are compiled as __shared__.name.
"""

from __future__ import annotations

import _ast as ast  # built in, so it loads at once and no file can stand in for it
import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

SHARED = "__shared__"
FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


class Scope:
    """A function, class or comprehension, or else the top level."""

    def __init__(self, node: Any, outer: Scope | None = None) -> None:
        self.kind, self.outer = type(node), outer
        self.globals: set[str] = set()
        self.bound: set[str] = set()
        if self.kind in FUNCTIONS:
            self.bound = {child.arg for _, child in children(node.args) if type(child) is ast.arg}

    def is_global(self, name: str) -> bool:
        scope = self
        while scope.outer and name not in scope.globals:
            if name in scope.bound and (scope is self or scope.kind is not ast.ClassDef):
                return False
            scope = scope.outer
        return True

    def outside_comprehensions(self) -> Scope:
        return self.outer.outside_comprehensions() if self.outer and self.kind in COMPREHENSIONS else self


class Source:
    """A file, and what it does with global names."""

    def __init__(self, path: str, text: bytes) -> None:
        self.path, self.text = path, text
        self.tree: Any = compile(text, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        # The names that the top level sets, those that it sets only under an if, and those that a function or += changes.
        self.declared: set[str] = set()
        self.conditional: set[str] = set()
        self.changed: set[str] = set()
        self.imports_all = False
        # Each use of a global name, and the node that holds it.
        self.uses = [(node, parent) for node, parent, scope in self.scan() if scope.is_global(node.id)]
        self.used = {node.id for node, _ in self.uses}
        self.called = {node.id for node, parent in self.uses if type(parent) is ast.Call and parent.func is node}

    def scan(self) -> list[tuple[ast.Name, Any, Scope]]:
        """Notes what each scope binds, and returns every use of a name."""
        scopes, uses = [Scope(self.tree)], []
        # A stack, since code may nest deeper than calls can.
        stack: list[tuple[Any, Any, Scope, bool]] = [(self.tree, None, scopes[0], False)]
        while stack:
            node, parent, scope, under_if = stack.pop()
            kind, inner = type(node), scope
            if kind is ast.Name and (type(node.ctx) is ast.Load or type(parent) is ast.AugAssign):
                uses.append((node, parent, scope))
            name = bound_by(node)
            if name:
                self.bind(name, parent, scope, under_if)
            if kind is ast.Name:
                continue
            if kind is ast.Global:
                scope.globals.update(node.names)
            elif kind in FUNCTIONS or kind is ast.ClassDef or kind in COMPREHENSIONS:
                inner = Scope(node, scope)
                scopes.append(inner)
            for field, child in children(node):
                home = inner if field == "body" or kind in COMPREHENSIONS else scope
                if field == "iter" and kind is ast.comprehension and node is parent.generators[0]:
                    home = scope.outer or scope
                elif field == "type_params":  # these have a scope of their own, and are simply never shared
                    self.declared.add(child.name)
                    continue
                stack.append((child, node, home, under_if or kind is ast.If))
        for scope in scopes:
            self.changed |= scope.bound & scope.globals
        return uses

    def bind(self, name: str, parent: Any, scope: Scope, under_if: bool) -> None:
        if type(parent) is ast.NamedExpr:
            scope = scope.outside_comprehensions()
        if name == "*":
            self.imports_all = True
        elif scope.outer:
            scope.bound.add(name)
        elif type(parent) is ast.AugAssign:
            self.changed.add(name)
        elif under_if or type(parent) is ast.AnnAssign and not parent.value:
            self.conditional.add(name)
        else:
            self.declared.add(name)

    def lacks(self, names: set[str]) -> set[str]:
        """Returns those of the names that the file uses and may not have."""
        return {name for name in names & self.used - self.declared if not is_special(name)}

    def may_take(self, name: str, value: object) -> bool:
        """Reports whether the other file's value is one for this file. Its sum = 0 must not break sum(...) here."""
        return not is_special(name) and (callable(value) or name not in self.called or not hasattr(builtins, name))

    def compile(self, names: set[str], own: dict[str, Any], other: dict[str, Any]) -> CodeType:
        """Returns code for the namespace own, which looks up these names in both."""
        for node, parent in self.uses:
            if node.id in names:
                place = {key: getattr(node, key) for key in node._attributes}
                replace(parent, node, ast.Attribute(ast.Name(SHARED, ast.Load(), **place), node.id, node.ctx, **place))
        if names:
            own[SHARED] = self.lookup(names, own, other)
        code: CodeType = compile(self.tree if names else self.text, self.path, "exec", dont_inherit=True)
        return code

    def lookup(self, names: set[str], own: dict[str, Any], other: dict[str, Any]) -> object:
        may_take, builtin = self.may_take, vars(builtins)

        class Shared:
            def __getattribute__(self, name: str) -> Any:
                if name not in names:
                    return object.__getattribute__(self, name)
                if name in own:
                    return own[name]
                if name in other and (name not in builtin or may_take(name, other[name])):
                    return other[name]
                if name in builtin:
                    return builtin[name]
                raise NameError(f"name {name!r} is not defined")

            def __setattr__(self, name: str, value: object) -> None:
                (own if name in own else other)[name] = value

            def __reduce__(self) -> tuple[Any, ...]:
                from types import SimpleNamespace

                return SimpleNamespace, (), {name: getattr(self, name) for name in names & {*own, *other, *builtin}}

        return Shared()


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def bound_by(node: Any) -> str | None:
    """Returns the name that a node binds: as a target, import, definition, exception or pattern."""
    if type(node) is ast.Name:
        return None if type(node.ctx) is ast.Load else node.id
    if type(node) is ast.alias:
        return node.asname or node.name.partition(".")[0]
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return name if isinstance(name, str) else None


def children(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """Yields the nodes below one, with their fields. It leaves out those that hold nothing, such as operators."""
    for field in node._fields:
        value = getattr(node, field, None)
        for child in value if type(value) is list else (value,):
            if isinstance(child, ast.AST) and child._fields and type(child) is not ast.Constant:
                yield field, child


def replace(parent: Any, old: ast.AST, new: ast.AST) -> None:
    for field in parent._fields:
        value = getattr(parent, field, None)
        if value is old:
            setattr(parent, field, new)
        elif type(value) is list:
            value[:] = [new if item is old else item for item in value]
