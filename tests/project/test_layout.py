import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = [file for part in ("bot", "handlers", "tools") for file in (ROOT / part).rglob("*.py")]
PACKAGES = sorted(file for file in SOURCE if file.name == "__init__.py")


def type_names(file):
    for node in ast.parse(file.read_text()).body:
        match node:
            case ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                if name[0].isupper() and not name.isupper():
                    yield name


def test_a_type_name_means_one_thing():
    homes = defaultdict(list)
    for file in SOURCE:
        for name in type_names(file):
            homes[name].append(str(file.relative_to(ROOT)))
    assert "ThreadState" in homes
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


@pytest.mark.parametrize("init", PACKAGES, ids=lambda init: str(init.parent.relative_to(ROOT)))
def test_a_packages_map_names_what_is_in_it(init):
    described = ast.get_docstring(ast.parse(init.read_text())) or ""
    entries = re.findall(r"^(\w+(?:, \w+)*) {2,}\S", described, re.MULTILINE)
    modules = [file.stem for file in init.parent.glob("[!_]*.py")]
    packages = [file.parent.name for file in init.parent.glob("*/__init__.py")]
    assert sorted(", ".join(entries).split(", ")) == sorted(modules + packages)
