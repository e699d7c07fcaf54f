import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = [file for part in ("bot", "handlers", "tools") for file in (ROOT / part).rglob("*.py")]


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
