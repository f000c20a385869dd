"""The package's public names, signatures and docstrings, read without importing it."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# What users write before a name, and the stub or the module that lists those names.
NAMESPACES = {
    "ceta": "__init__.pyi",
    "plots": "plots/__init__.pyi",
    "widgets": "widgets/__init__.pyi",
    "theory": "theory.py",
}


@dataclass(frozen=True)
class Public:
    """A function, a class or a method."""

    name: str  # such as ceta.fit, or Model.save
    module: str
    defined_in: str  # the function or class at the top of that module
    arguments: tuple[str, ...] | None  # as a signature shows them; None for a class
    returns: str  # the annotation of its result
    docstring: str
    attributes: tuple[tuple[str, str, str], ...] = ()  # a class's: each name, type and meaning
    comments: tuple[tuple[str, str], ...] = ()  # a function's: each argument that has one beside it

    @property
    def summary(self) -> str:
        """Its docstring's first sentence."""
        return re.split(
            r"(?<=[^.]\.)\s+(?=[A-Z`])", " ".join(self.docstring.split("\n\n")[0].split())
        )[0]

    def signature(self) -> str:
        if self.arguments is None:
            return f"class {self.name}"
        owner, _, name = self.name.partition(".")
        opening = f"{owner.lower()}.{name}("
        closing = f") -> {self.returns}"
        if len(line := f"{opening}{', '.join(self.arguments)}{closing}") <= 80:
            return line
        return "\n    ".join([opening, *(f"{each}," for each in self.arguments)]) + f"\n{closing}"


def _arguments(function: ast.FunctionDef, module: ast.Module) -> tuple[str, ...]:
    """With a constant's value in place of its name, and without `self` or annotations."""
    constants = {
        ast.unparse(each.targets[0]): ast.unparse(each.value)
        for each in module.body
        if isinstance(each, ast.Assign)
    }

    def shown(argument: ast.arg, default: ast.expr | None) -> str:
        if default is None:
            return argument.arg
        value = ast.unparse(default)
        return f"{argument.arg}={constants.get(value, value)}".replace("'", '"')

    given = function.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    parts = list(map(shown, given.args, defaults))
    if given.vararg or given.kwonlyargs:
        parts.append("*" + (given.vararg.arg if given.vararg else ""))
    parts += map(shown, given.kwonlyargs, given.kw_defaults)
    if given.kwarg:
        parts.append(f"**{given.kwarg.arg}")
    return tuple(part for part in parts if part != "self")


def _listed(package: Path, listing: str) -> list[tuple[str, str]]:
    """The module and the name of all that a stub or a module makes public."""
    if not (package / listing).exists():
        return []
    text = (package / listing).read_text(encoding="utf-8")
    if listing.endswith(".py"):
        names = re.findall(r"^(?:def|class) ([a-zA-Z]\w*)", text, re.MULTILINE)
        return [(listing.removesuffix(".py"), name) for name in names]
    folder = listing.removesuffix("__init__.pyi").replace("/", ".")
    return [(folder + at, name) for at, name in re.findall(r"from \.(\S+) import (\w+) as", text)]


class _Module:
    def __init__(self, package: Path, name: str) -> None:
        self.package, self.name = package, name
        text = (package / f"{name.replace('.', '/')}.py").read_text(encoding="utf-8")
        self.tree = ast.parse(text)
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self.comments = {
            each.start[0]: each.string.lstrip("# ")
            for each in tokens
            if each.type == tokenize.COMMENT and not each.string.startswith(("# fmt", "# type"))
        }

    def definition(self, name: str) -> "tuple[_Module, ast.stmt] | None":
        """Where the package defines what this module calls `name`."""
        for node in self.tree.body:
            if getattr(node, "name", "") == name:
                return self, node
            if isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names):
                parts = self.name.split(".")[: -node.level] if node.level else []
                source = ".".join([*parts, (node.module or "").removeprefix("ceta_nb.")])
                if (self.package / f"{source.replace('.', '/')}.py").exists():
                    return _Module(self.package, source).definition(name)
        return None

    def members(self, kind: ast.ClassDef) -> "Iterator[tuple[_Module, str, ast.stmt]]":
        """The statements of a class, after those of its bases, each with its module and class."""
        for base in kind.bases:
            found = self.definition(ast.unparse(base))
            if found and isinstance(found[1], ast.ClassDef):
                yield from found[0].members(found[1])
        yield from ((self, kind.name, node) for node in kind.body)

    def comment(self, node: ast.stmt) -> str:
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        return " ".join(self.comments[line] for line in lines if line in self.comments)

    def function(self, name: str, defined_in: str, node: ast.FunctionDef) -> Public:
        arguments, docstring = _arguments(node, self.tree), ast.get_docstring(node) or ""
        given = node.args
        every = filter(None, [*given.args, given.vararg, *given.kwonlyargs, given.kwarg])
        last_on_line = {each.end_lineno or each.lineno: each.arg for each in every}
        comments = tuple(
            (each, self.comments[line])
            for line, each in last_on_line.items()
            if line in self.comments
        )
        returns = _type(node.returns)
        return Public(name, self.name, defined_in, arguments, returns, docstring, (), comments)


def _type(annotation: ast.expr | None) -> str:
    return ast.unparse(annotation).strip("'") if annotation else ""


def _class(name: str, module: _Module, kind: ast.ClassDef) -> list[Public]:
    """A class and its methods. A field's meaning is the comment beside it."""
    attributes, methods = {}, []
    for home, owner, node in module.members(kind):
        if isinstance(node, ast.AnnAssign):
            attributes[ast.unparse(node.target)] = _type(node.annotation), home.comment(node)
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            method = home.function(f"{kind.name}.{node.name}", owner, node)
            if any("property" in ast.unparse(each) for each in node.decorator_list):
                attributes[node.name] = method.returns, method.summary
            else:
                methods.append(method)
    shown = tuple((each, *rest) for each, rest in attributes.items() if not each.startswith("_"))
    docstring = ast.get_docstring(kind) or ""
    return [Public(name, module.name, kind.name, None, "", docstring, shown), *methods]


def public_interface(package: Path) -> dict[str, Public]:
    found = []
    for namespace, listing in NAMESPACES.items():
        for source, name in _listed(package, listing):
            match _Module(package, source).definition(name):
                case module, ast.FunctionDef() as node:
                    found.append(module.function(f"{namespace}.{name}", name, node))
                case module, ast.ClassDef() as kind:
                    found += _class(f"{namespace}.{name}", module, kind)
    return {each.name: each for each in found}
