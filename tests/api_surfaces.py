"""The Python package and the command line, as lines for api_record.txt."""

import ast
import json
import re
from pathlib import Path

from command.support import brazen

ROOT = Path(__file__).parents[1]


def parameters(name, function):
    given = function.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    places = [*range(len(given.args)), *["keyword"] * len(given.kwonlyargs)]
    for place, argument, default in zip(
        places, given.args + given.kwonlyargs, defaults + given.kw_defaults, strict=True
    ):
        yield f"parameter {name} {place} {argument.arg}={ast.unparse(default) if default else ''}"


def python_package():
    """It is read, not imported, so that brazen.torch needs no PyTorch."""
    for package in "brazen", "brazen.torch":
        folder = ROOT / "python" / package.replace(".", "/")
        for imported in ast.parse((folder / "__init__.py").read_text()).body:
            if not isinstance(imported, ast.ImportFrom) or not imported.module:
                continue
            module = ast.parse((folder / f"{imported.module}.py").read_text())
            definitions = {getattr(node, "name", None): node for node in module.body}
            for alias in imported.names:
                name, node = f"{package}.{alias.name}", definitions.get(alias.name)
                yield f"python {name}"
                if isinstance(node, ast.FunctionDef):
                    yield from parameters(name, node)
                elif node:
                    fields = [item for item in node.body if isinstance(item, ast.AnnAssign)]
                    yield from (f"field {name} {i} {f.target.id}" for i, f in enumerate(fields))
                    yield from (f"base {name} {ast.unparse(base)}" for base in node.bases)


def options_in(text):
    return re.findall(r"--[a-z][\w-]*\w", text)


def command_line():
    usage = brazen("--help").stdout
    yield from (
        f"command {name}" for name in re.findall(r"^(?:usage:)? +brazen (\w+)", usage, re.M)
    )
    yield from (f"option {option}" for option in options_in(usage))
    for driver in re.findall(r"(\w+)_driver\b", (ROOT / "tools/brazen/driver.h").read_text()):
        _, found, listed = brazen(f"check --{driver} --none=0").stderr.partition(f"--{driver}: ")
        if found:
            yield from (f"option --{driver} {option}" for option in options_in(listed))
    row = json.loads(brazen("bench --json --max-ms-per-prb=1 --eltwise 1").stdout)
    yield from (f"key bench {key}" for key in row)
    survey = json.loads(brazen("devices --json").stdout)
    yield from (f"key devices {key}" for key in [*survey, *survey["devices"][-1]])
