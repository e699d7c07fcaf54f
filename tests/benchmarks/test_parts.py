"""Each part of `make bench` still runs, and reports figures. What they come to is not judged."""

import re
import subprocess
import sys

import pytest

from tests.benchmarks import data_scaling
from tests.benchmarks.__main__ import main
from tests.benchmarks.children import DOJO_PYTHON, PEERS_PYTHON
from tests.benchmarks.parts import find_parts, part
from tests.conftest import require

pytestmark = pytest.mark.slow

PARTS = find_parts()
FIGURE = re.compile(r"^\|.*\| [\d,.]+.*\|$|^(met   |MISSED) .*: \d", re.MULTILINE)


@pytest.mark.parametrize("name", PARTS)
def test_a_part_reports_figures(name, postgres_installed, capsys):
    require("What `make test-slow` installs", PEERS_PYTHON.exists() and DOJO_PYTHON.exists())
    main(PARTS, ["--tiny", name])
    report = capsys.readouterr().out
    assert FIGURE.search(report), report
    assert re.search(rf"{name} took \d+ s", report)


def test_a_part_that_fails_does_not_stop_the_next(capsys):
    @part()
    async def broken(_):
        raise TimeoutError("no card came")

    with pytest.raises(SystemExit, match=r"These parts failed: broken$"):
        main({"broken": broken, "prompt": PARTS["prompt"]}, [])
    report, errors = capsys.readouterr()
    assert "no card came" in errors
    assert re.search(r"broken FAILED after \d+ s.*tokens.*prompt took \d+ s", report, re.DOTALL)


def test_the_measure_of_large_results_reports_figures():
    assert FIGURE.search(
        subprocess.check_output([sys.executable, data_scaling.__file__, "2000"], text=True)
    )
