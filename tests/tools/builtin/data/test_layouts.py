"""Tables as people lay them out and name them."""

import json

import openpyxl
import pytest

from sayso_tools.builtin.data.sql import answer
from sayso_tools.builtin.data.stored import Layout, rows_of
from tests.tools.builtin.data.test_reading import read, saved


def first(sql, table, name="t"):
    return answer(sql, [(name, table)], [name]).splitlines()[1]


@pytest.mark.parametrize(
    ("rows", "total", "doubtful"),
    [
        ("N,a,1 N,b,2 N_Total,,3 S,a,10 S,Subtotal,10 Grand_Total,,13", "13", None),
        ("N,a,1 N,b,2 Total_N,,3 S,a,5 S,b,-5 S,c,4 ,Sum:,4", "7", None),
        ("Shell,a,5 Total_Energies,a,5 BP,a,7 Total,,17", "17", 1),
        ("Shell,a,5 BP,a,7 Total,a,9", "21", 2),
        ("N,a,1 N_Total,,1 S,a,2 S_Total,,8", "11", 2),
    ],
)
def test_totals_that_add_up_are_set_aside_and_others_flagged(rows, total, doubtful):
    [table] = read("who,what,amt\n" + rows.replace(" ", "\n").replace("_", " "))
    assert first("SELECT sum(amt) FROM t", table) == total
    if doubtful is None:
        assert "Beware" not in table.summary
    else:
        assert f"rowid {doubtful}." in table.summary
        assert "Total" in first(f"SELECT who FROM t WHERE rowid = {doubtful}", table)


@pytest.mark.parametrize(
    "above",
    ["Report,March\n\n", "Account,12345\nPeriod,March\n,\n", "A,b\n\nBy,Ana\nNo,7\n\n\n", "\n"],
)
def test_a_preamble_may_be_as_wide_as_the_table(above):
    [table] = read(f"{above}date,amt\n2024-03-01,1.5\n2024-03-02,2.5")
    assert first("SELECT sum(amt), count(date) FROM t", table) == "4.0,2"


@pytest.mark.parametrize("rows", ["\na,n/a\nb,2\nc,3\nd,4", "a,1\nb,2\n\nc,open\nd,4"])
def test_a_gap_among_rows_ends_no_preamble(rows):
    [table] = read(f"name,amt\n{rows}")
    assert first("SELECT count(name) FROM t", table) == "4"


@pytest.mark.parametrize(("top", "left"), [(1, 1), (3, 27)])
def test_a_format_keeps_its_leading_zeros(top, left):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("R&D")
    for row, values in enumerate([("zip", "n"), (1234, 1), (90210, 2)], top):
        for column, value in enumerate(values, left):
            sheet.cell(row, column, value)
        sheet.cell(row, left).number_format = "00000"
    [table] = read(saved(book.save))
    assert [*rows_of(table)] == [["zip", "n"], ["01234", "1"], ["90210", "2"]]
    assert Layout.of(table).types == ["VARCHAR", "BIGINT"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("name;amt\na;1,234\nb;2,500", "VARCHAR"),
        ("name,amt\na,1.234\nb,2.500", "VARCHAR"),
        ("version;amt\n3.1;1,234\n3.2;2,500", "VARCHAR"),
        (json.dumps([{"n": 1.5, "amt": "1,234"}] * 2), "VARCHAR"),
        (json.dumps([{"amt": 1.234}, {"amt": "n/a"}]), "DECIMAL(38,3)"),
        ('rate,amt\n1.5,"1,234"\n2.5,"2,500"', "BIGINT"),
    ],
)
def test_only_evidence_settles_a_decimal_mark(text, kind):
    [table] = read(text)
    assert Layout.of(table).types[-1] == kind
    assert ("ambiguous" in table.summary) == (kind == "VARCHAR")


@pytest.mark.parametrize("name", ["order", "pivot", "group", "table", "left"])
def test_a_table_named_after_a_keyword_needs_no_quotes(name):
    [table] = read("end,amt\na,1\nb,2")
    assert '"end" VARCHAR' in table.summary
    sql = f"SELECT 'from {name}', sum({name}.amt) FROM {name} GROUP BY 1 ORDER BY 1"
    assert first(sql, table, name) == f"from {name},3"
