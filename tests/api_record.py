"""Holds the public interfaces to api_record.txt, so that programs written earlier keep working.

The record has a line for each function, constant, macro, type and field of the headers, each Python
name and parameter, and each option and JSON key of the command. None may change or go. After adding
one, run this file with --record.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from api_surfaces import command_line, python_package

INCLUDE = Path(__file__).parents[1] / "include"
RECORD = Path(__file__).with_suffix(".txt")
HEADERS = sorted(INCLUDE.glob("brazen/**/*.h"))
SIZED_BY_THEIR_LIST = {"brz_arg", "brz_post_op"}
FREE_TO_CHANGE = re.compile(r"BRZ_API|BRZ_VERSION_\w+|\w+_")


def source():
    text = "".join(header.read_text() for header in HEADERS)
    return re.sub(r"//.*|\\\n", "", text)


def compile_and_run(program):
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "program"
        compiler = [os.environ.get("CC", "cc"), "-std=c11", f"-I{INCLUDE}", "-o", binary]
        subprocess.run([*compiler, "-xc", "-"], input=program, text=True, check=True)
        return subprocess.check_output(binary, text=True)


def signature(result, parameters):
    """Parameters' names are no part of it."""
    types = [re.sub(r"(?<=[ *])\w+(?=(\[\])?$)", "", p.strip()) for p in parameters.split(",")]
    return " ".join(f"{result}({', '.join(t.strip() for t in types)})".split())


def declarations(text):
    function = r"^(?:BRZ_API|static inline) ([^(]*?)(\w+)\(([^)]*)\)"
    for result, name, parameters in re.findall(function, text, re.MULTILINE):
        yield f"function {name} {signature(result, parameters)}"
    for result, name, parameters in re.findall(r"typedef (\w+ )\(\*(\w+)\)\(([^)]*)\)", text):
        yield f"type {name} {signature(result, parameters)}"
    for meaning, name in re.findall(r"typedef ([\w ]+) (\w+);", text):
        yield f"type {name} {meaning}"
    for name in re.findall(r"typedef enum (\w+)", text):
        yield f"type {name} enum"
    for name in re.findall(r"#define (BRZ_\w+) ?\(", text):
        if not FREE_TO_CHANGE.fullmatch(name):
            yield f"macro {name}"


def constants(text):
    enums = "".join(re.findall(r"enum [\w ]*{([^}]*)}", text))
    names = re.findall(r"(BRZ_\w+) =", enums) + re.findall(r"#define (BRZ_\w+) \w", text)
    slot_macros = re.findall(r"#define (BRZ_\w+)\((?:slot|i)\)", text)
    return [n for n in names if not FREE_TO_CHANGE.fullmatch(n)] + [f"{m}(1)" for m in slot_macros]


def structs(text):
    """Each struct's fields, as their names and types."""
    result = {}
    for struct, body in re.findall(r"typedef struct (\w+) {([^}]*)}", text):
        result[struct] = {}
        for declaration in body.split(";")[:-1]:
            base, rest = re.match(r"\s*((?:const )?(?:struct )?\w+) (.*)", declaration).groups()
            for pointer, name, extent in re.findall(r"(\*const \*|\*?)(\w+)(\[\w+\])?,? ?", rest):
                result[struct][name] = f"{base} {pointer}{extent}".strip()
    return result


def can_grow(struct, fields):
    return struct in SIZED_BY_THEIR_LIST or next(iter(fields.items())) == ("size", "uint32_t")


def main_of(statements):
    includes = "#include <brazen/brazen.h>\n#include <stdio.h>\n"
    return includes + "int main(void) {\n" + "\n".join(statements) + "\n}"


def describe():
    text = source()
    prints = [f'printf("constant {c} %lld\\n", (long long){c});' for c in constants(text)]
    for struct, fields in structs(text).items():
        if not can_grow(struct, fields):
            prints.append(f'printf("size {struct} %zu\\n", sizeof({struct}));')
        for name, ctype in fields.items():
            prints.append(
                f'printf("field {struct}.{name} %zu {ctype}\\n", offsetof({struct}, {name}));'
            )
    layouts = compile_and_run(main_of(prints)).splitlines()
    return {*declarations(text), *layouts, *python_package(), *command_line()}


def recorded():
    return set(RECORD.read_text().splitlines())


class PublicInterfaces(unittest.TestCase):
    def test_nothing_recorded_has_changed_or_gone(self):
        self.assertEqual(sorted(recorded() - describe()), [])

    def test_everything_is_recorded(self):
        self.assertEqual(sorted(describe() - recorded()), [], "run api_record.py --record")

    def test_growing_structs_have_no_padding(self):
        """A field added in padding would leave the size alone, and read an old caller's garbage."""
        checks = []
        for struct, fields in structs(source()).items():
            if can_grow(struct, fields):
                total = " + ".join(f"sizeof(({struct} *)0)->{name}" for name in fields)
                checks.append(f'if ({total} != sizeof({struct})) puts("{struct}");')
        self.assertGreater(len(checks), 20)
        self.assertEqual(compile_and_run(main_of(checks)).split(), [])

    def test_each_header_stands_alone(self):
        for header in HEADERS:
            with self.subTest(header.name):
                self.assertEqual(compile_and_run(f'#include "{header}"\nint main(void) {{}}'), "")


if __name__ == "__main__":
    if sys.argv[1:] == ["--record"]:
        RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | describe())))
    else:
        unittest.main()
