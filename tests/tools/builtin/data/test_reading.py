import io
import json
import zipfile
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from sayso import ToolError
from sayso.redaction import Redactor
from sayso_tools.builtin.data import archives
from sayso_tools.builtin.data.exports import export
from sayso_tools.builtin.data.reading import read_file
from sayso_tools.builtin.data.sql import answer, selected
from sayso_tools.builtin.data.stored import Layout, rows_of
from sayso_tools.host import Media

SECRET = 'hunter"2secret'
GERMAN = "name;zip;amount\nMüller;01234;1.234,50\nBo;90210;-0,25\n"
ROWS = [["name", "zip", "amount"], ["Müller", "01234", "1234.50"], ["Bo", "90210", "-0.25"]]
quick = settings(max_examples=25, derandomize=True, deadline=None)


def read(data, name="a.csv"):
    data = data.encode() if isinstance(data, str) else data
    return read_file(name, data, clean=Redactor([SECRET]).text)[0]


def saved(save, *args, **options):
    save(out := io.BytesIO(), *args, **options)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def pdf(pages, words="Hello", password=None):
    writer = PdfWriter()
    font = DictionaryObject({NameObject("/BaseFont"): NameObject("/Helvetica")})
    for _ in range(pages):
        page, content = writer.add_blank_page(200, 200), DecodedStreamObject()
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content.set_data(f"BT /F 9 Tf ({words}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    return saved(writer.write)


@pytest.mark.parametrize(
    "data",
    [
        *(GERMAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        "Sales, March;;\n;;\n" + GERMAN.replace("\n", "\r\n\r\n"),
        "sep=;\n" + GERMAN,
        f"```csv\n{GERMAN}```\n",
        GERMAN.replace(";", "\t").replace("Bo", "Bo \0"),
        GERMAN.replace("amount\n", "amount\n;;(EUR)\n"),
        GERMAN + "Total;;1.234,25\n\nExported by Ana\n",
        'name,zip,amount\nMüller,01234,"$1,234.50"\nname,zip,amount\nBo,90210,($0.25)',
    ],
)
def test_files_as_people_save_them_read_alike(data):
    [table] = read(data)
    assert [*rows_of(table)] == ROWS
    assert Layout.of(table).types == ["VARCHAR", "VARCHAR", "DECIMAL(38,2)"]


@pytest.mark.parametrize(
    ("values", "kind", "first", "note"),
    [
        (["1.234", "2.500"], "VARCHAR", "1.234", "ambiguous"),
        (["01/02/2024", "03/04/2024"], "VARCHAR", "01/02/2024", "ambiguous"),
        (["01/02/2024", "13/04/2024"], "DATE", "2024-02-01", ""),
        (["01/02/2024 1:05 PM", "04/13/2024 9:00 AM"], "TIMESTAMP", "2024-01-02 13:05:00", ""),
        (
            ["2024-01-02T10:00+02:00", "2024-01-02T10:00:00Z"],
            "TIMESTAMPTZ",
            "2024-01-02 08:00:00+00",
            "",
        ),
        (["12345678901234567890123", "1"], "VARCHAR", "12345678901234567890123", ""),
        (["+4930123", "+4930124"], "VARCHAR", "+4930123", ""),
        (["$5", "€5"], "VARCHAR", "$5", "currencies"),
        (["5", "about 6"], "VARCHAR", "5", "not every value"),
        (["5", "n/a"], "BIGINT", "5", "n/a read as NULL"),
    ],
)
def test_a_type_is_never_guessed(values, kind, first, note):
    [table] = read("who;what\n" + "".join(f"x;{value}\n" for value in values))
    assert Layout.of(table).types[1] == kind
    assert answer("SELECT what FROM t", [("t", table)], []).splitlines()[1] == first
    assert note in table.summary


def test_no_row_is_lost_to_a_stray_quote_or_a_missing_header():
    [table] = read('a,b\n1,"x\n2,y\n3,z,extra\n')
    assert [row[0] for row in rows_of(table)] == ["a", "1", "2", "3"]
    assert "quotes" in table.summary and "misplaced" in table.summary
    assert len([*rows_of(read("Ana,5\nBo,6\n")[0])]) == 3


@quick
@given(st.lists(st.tuples(st.text('a,"\r\n\\é\x1f #'), st.integers(-(10**17), 10**17)), min_size=1))
def test_text_and_money_reach_sql_unchanged(rows):
    rows = [(text or None, Decimal(cents).scaleb(-2)) for text, cents in rows]
    lines = "\n".join(f'{{"t":{json.dumps(text)},"n":{amount}}}' for text, amount in rows)
    [table] = read(f"{lines}\n{lines}", "a.jsonl")
    with selected("FROM t", [("t", table)], []) as relation:
        assert relation.fetchall() == rows * 2


def test_each_sheet_is_a_table():
    sales = [["Sales"], [], ["zip", "kg"], ["007", 1.234], ["008", 0.1 + 0.2]]
    first, second = read(workbook(Sales=sales, Empty=[], Costs=[["n"], [1], ["=1+1"]]), "a.png")
    assert (first.suffix, second.suffix) == ("Sales", "Costs")
    assert [*rows_of(first)] == [["zip", "kg"], ["007", "1.234"], ["008", "0.3"]]
    assert "no saved value" in second.summary
    assert read(workbook(Sales=sales))[0].suffix == ""


def test_rows_under_a_key_keep_the_other_keys_and_other_json_keeps_its_shape():
    [table] = read(json.dumps({"next": "page-2", "items": [{"id": n} for n in range(50)]}))
    assert "50 rows" in table.summary and "page-2" in table.summary
    [document] = read('{"a": {"b": 7}}')
    assert answer("SELECT json.a.b FROM t", [("t", document)], []).splitlines()[1] == "7"


@pytest.mark.parametrize(
    "line", ["2024-01-01 10:00:00,123 INFO up {}", "Well, that is {}", "[{}] a"]
)
def test_logs_and_prose_stay_text(line):
    [text] = read("\n".join(map(line.format, range(500))), "")
    assert text.summary.startswith("Text, 500 lines")


def test_a_summary_is_short_however_wide_the_data():
    row = {f"{'é' * 90} {n}": ["1,234", "x" * 900][n % 2] for n in range(500)}
    for value in ([row] * 3, row, "y" * 10**5):
        assert len(read(json.dumps(value), "")[0].summary.encode()) < 2000


def test_no_encoding_hides_a_secret():
    escaped = "".join(f"\\u{ord(char):04x}" for char in SECRET)
    for data in (
        f"key {SECRET}".encode("utf-16"),
        'a,b\nx,"hunter""2secret"\n',
        f'[{{"{escaped}": {{"deep": "{escaped}"}}}}]',
        f'{{"{escaped}": "{escaped}"}}',
        workbook(One=[[SECRET], [], ["a", "b"], [SECRET, 1]]),
        pdf(1, SECRET),
    ):
        [part] = read(data)
        assert b"[redacted]" in part.body
        assert "hunter" not in part.body.decode() + part.summary + part.layout


def test_images_are_turned_upright_and_scaled():
    exif = Image.Exif()
    exif[0x0112] = 6
    [media] = read(saved(Image.new("RGB", (3200, 1600)).save, "JPEG", exif=exif), "a.png")
    assert media.media_type == "image/jpeg"
    assert Image.open(io.BytesIO(media.data)).size == (784, 1568)


def test_a_long_pdf_becomes_its_text():
    assert read(data := pdf(2)) == [Media("application/pdf", data, 2)]
    [text] = read(pdf(101))
    assert "over 100 pages" in text.summary and b"[Page 101]\nHello" in text.body


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.png", lambda: "<!DOCTYPE html><title>Sign in</title>", "sign-in page"),
        ("a.xlsx", lambda: "\n<html>", "sign-in page"),
        ("a.csv", lambda: b"", "empty"),
        ("a.bin", lambda: bytes(range(256)), "not supported"),
        ("a.png", lambda: saved(Image.new("1", (20_000, 20_000)).save, "PNG"), "pixels"),
        ("a.png", lambda: saved(Image.new("RGB", (99, 99)).save, "PNG")[:60], "damaged"),
        ("a.pdf", lambda: pdf(1, password="x"), "password"),
        ("a.pdf", lambda: pdf(1)[:200], "damaged"),
        ("a.xlsx", lambda: workbook(A=[[1]])[:200], "damaged"),
    ],
)
def test_a_refusal_names_its_cause(name, make, cause):
    with pytest.raises(ToolError, match=cause):
        read(make(), name)


def test_a_zip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "_UNPACKED", 10**6)
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    with pytest.raises(ToolError, match="unpacks"):
        read(out.getvalue(), "a.xlsx")


def test_an_export_holds_no_formula():
    assert export("t", read("a,b\n=1+1,-5\n")[0]) == ("t.csv", "\ufeffa,b\r\n'=1+1,-5\r\n")
