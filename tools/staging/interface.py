"""The package's public names and their signatures, read from its source without importing it."""

import ast
import re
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

    def signature(self) -> str:
        if self.arguments is None:
            return f"class {self.name}"
        owner, _, name = self.name.partition(".")
        opening = f"{owner.lower()}.{name}("
        if len(line := f"{opening}{', '.join(self.arguments)})") <= 80:
            return line
        return "\n    ".join([opening, *(f"{each}," for each in self.arguments)]) + "\n)"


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


def public_interface(package: Path) -> dict[str, Public]:
    found = []
    for namespace, listing in NAMESPACES.items():
        for module, name in _listed(package, listing):
            tree = ast.parse((package / f"{module.replace('.', '/')}.py").read_bytes())
            [node] = [each for each in tree.body if getattr(each, "name", "") == name]
            arguments = _arguments(node, tree) if isinstance(node, ast.FunctionDef) else None
            found.append(Public(f"{namespace}.{name}", module, name, arguments))
            found += [
                Public(f"{name}.{member.name}", module, name, _arguments(member, tree))
                for member in (node.body if isinstance(node, ast.ClassDef) else ())
                if isinstance(member, ast.FunctionDef)
                and not member.name.startswith("_")
                and not any("property" in ast.unparse(each) for each in member.decorator_list)
            ]
    return {each.name: each for each in found}
