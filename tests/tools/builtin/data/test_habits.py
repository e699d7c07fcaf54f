"""What people add to a table, and how they save it. A sum is right, or comes with a warning."""

import gzip
import io
import tarfile
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from sayso import ToolError
from sayso_tools.builtin.data import archives
from sayso_tools.builtin.data.exports import export, workbook_of
from sayso_tools.builtin.data.reading import read_file
from sayso_tools.builtin.data.stored import Layout, rows_of
from sayso_tools.builtin.data.tables import HOW_IT_WAS_READ
from sayso_tools.support.encodings import check_legacy, text_of
from tests.tools.builtin.data.test_layouts import first
from tests.tools.builtin.data.test_reading import SECRET, quick, read, saved, workbook


def lines(text):
    return text.replace(" ", "\n").replace("_", " ")


@pytest.mark.parametrize(
    ("text", "total", "note"),
    [
        ("n " + "100 " * 30 + "3000", "3000", "1 row of totals (row 32 of"),
        ("who,n " + "a,100 " * 30 + ",3000", "3000", "1 row of totals (row 32 of"),
        ("n,who 5,a 7,b 12,", "12", "of totals"),
        ("id,n 1,5 2,7 , ,12", "12", "of totals (row 5 of"),
        ("who,n a,1 b,2 ,3 c,4 d,6 ,10 ,13", "13", "3 rows of totals (row 4, 7, 8 of"),
        ("who,n,margin a,100,10% b,300,20% Total,400,17.5%", "400", "of totals"),
        ("who,n,margin a,1,0.1 b,3,0.2 Total,4,0.175", "4", "of totals"),
        ("who,n,m a,100,.1 b,100,.2 Subtotal,200,.15 c,50,.3 Total,250,.18", "250", "2 rows of"),
        ("who,n,m a,100,.1 b,100,.2 c,100,.1 d,100,.2 ,400,.15", "400", "of totals"),
        ("who,n a,33.33 b,33.33 c,33.33 Total,100.00", "99.99", "of totals"),
        ("who,n a,33.33 b,33.33 c,33.33 ,100.00", "99.99", "of totals"),
        ("who,n a,333 b,333 c,333 Total,1000", "999", "of totals"),
        ("who,n a,1 b,3 Total,4 Average,2", "4", "2 rows of totals"),
        ("who,n a,33.33 b,33.33 c,33.33 Total,100.50", "200.49", "Beware"),
        ("who,n a,5 b,7 c,1 ,99", "112", "which may be one"),
        ("n 1 2 3", "6", "which may be one"),
        ("id,who,n 7,a,100 8,b,200 9,Total_Energies,300 4,c,5", "605", "labelled like"),
        ('who,n a,"6,718" b,776', "7494", "assumed to mark thousands"),
        ('n "6,718" 776', "7494", "assumed to mark thousands"),
        ('who,n a,"6,71" b,776', "782.71", None),
        ('who,n a,"1234,567" b,"1,000"', "1235.567", None),
        ('who,n a,"_$1,200.50_" b,_$-___ c,_$(0.50)', "1200.00", "read as 0"),
        ("who;n a;1.200,50_€ b;_-___€_", "1200.50", "read as 0"),
        ("who,n a,26:30 b,1:15", "27.75", "stored as hours"),
        ("who,n a,8:30 b,7:15 Total,15:45", "15.75", "of totals"),
        ("who,x,n a,b,1 c,d,2 ,, ,see_Ana, ,, ,,tbc Checked:,Bo,", "3", "3 rows of remarks"),
        ("who,n a,1 b,2 , Total,3 , ,,draft", "3", "1 row of remarks"),
        ("who,n a,1 b,2 , Provisional_figures, Total,3", "3", "1 row of remarks"),
        ("who,n a,1 b,2 Source:_the_ledger", "3", "1 row of remarks"),
        ("who,n a,100 b,200 Итого,300", "600", "which may be one"),
        ("who,n a,100 b,200 c,400", "700", None),
        ("who,n a,100 b,200 c,300 d,50", "650", None),
        ("who,n a,120 b,340 Net,460 VAT,92 Gross,552", "1564", "rowid 2, 4."),
        ("who,n a,120 b,340 小計,460 c,75 d,410 小計,485 合計,945", "2835", "rowid 2, 5, 6."),
        ("who,n a,120 b,340 All,460 Prepared_by_Ana,", "920", "rowid 2."),
        ("who,n a,1200 b,-340 c,75 Balance,935", "1870", "rowid 3."),
        ("who,n All_staff,460 a,120 b,340", "920", "rowid 0."),
        ("who,n North,460 a,120 b,340 South,485 c,75 d,410", "1890", "rowid 0, 3."),
        ("who,n a,1 b,3 Total,4 Average,2 Max,3 Min:,1 Count,2", "4", "5 rows of totals"),
        ("who,n a,1 b,3 Average,2 Total,4", "4", "2 rows of totals"),
        ("who,n a,1 b,3 Max,3 Min,1", "8", "2 rows labelled like a minimum"),
        ("who,n a,1 b,3 Max,5 Total,9", "9", "1 row of totals"),
        ("who,n a,1 b,2 , Rate,4", "7", "from rowid 2 on follow a gap"),
        ("who,n a,1 b,2 , ,Checked_by_Ana Rate,4", "7", "1 row of remarks"),
        ("who,n a,1 , b,2 , c,4", "7", None),
        ("Report , who,n a,1 b,2", "3", "above the header (row 1 of"),
        ("region,n North,1 ,2 ,3 South,9 ,4 ,1", "20", None),
        ("id,n 1,1 2,1 3,1 4,1 5,4", "8", None),
    ],
)
def test_a_sum_is_right_and_what_was_done_for_it_is_told(text, total, note):
    [table] = read(lines(text))
    assert first("SELECT sum(n) FROM t", table) == total
    assert (HOW_IT_WAS_READ in table.summary) == bool(note)
    assert note is None or note in table.summary


@quick
@given(st.lists(st.integers(1, 10**7), min_size=4, max_size=40), st.sampled_from(["", "Total"]))
def test_a_total_of_rounded_amounts_never_counts(mills, label):
    exact = [Decimal(each + 1000).scaleb(-3) for each in mills]
    rows = [f"x,{each:.2f}" for each in exact]
    [table] = read("\n".join(["who,n", *rows, f"{label},{sum(exact):.2f}"]))
    assert [",".join(row) for row in rows_of(table)][1:] == rows


@pytest.mark.parametrize(
    ("formats", "is_hidden", "note"),
    [
        (["General", "General"], True, "1 row that the sheet hides or filters (row 3 of"),
        (['"$"#,##0', "#,##0\\ [$€-407]"], False, "column B of the file show several currencies"),
        (["[$CHF] 0", "[$£-809]0"], False, "several currencies"),
        (['0 "€"', "[$€-407]0.00"], False, None),
        (['0 "€"', "[$-409]0"], False, None),
    ],
)
def test_what_only_a_sheets_display_shows_is_told(formats, is_hidden, note):
    book = openpyxl.Workbook()
    for row in [["who", "n", "fee"], ["a", 5, 1], ["b", 7, 1]]:
        book.active.append(row)
    book.active["B2"].number_format, book.active["B3"].number_format = formats
    book.active["C2"].number_format = '"¥"0'
    book.active.row_dimensions[3].hidden = is_hidden
    [table] = read(saved(book.save), "t.xlsx")
    assert first("SELECT sum(n) FROM t", table) == "12"
    assert (HOW_IT_WAS_READ in table.summary) == bool(note)
    assert note is None or note in table.summary


def test_times_of_day_are_not_added_up():
    [table] = read(lines("who,start,hours a,8:30,8:30 b,9:00,7:00"))
    assert Layout.of(table).types == ["VARCHAR", "VARCHAR", "DOUBLE"]


def test_a_workbook_s_durations_are_hours():
    spans = [["a", timedelta(hours=2, minutes=30)], ["b", timedelta(hours=23)]]
    [table] = read(workbook(A=[["who", "n"], *spans, [None, timedelta(hours=25.5)]]))
    assert first("SELECT sum(n), count(*) FROM t", table) == "25.5,2"


@pytest.mark.parametrize(("top", "left"), [(1, 1), (3, 4)])
def test_a_merged_label_is_in_each_row_and_a_merged_amount_counts_once(top, left):
    book = openpyxl.Workbook()
    rows = [["region", "n", "fee"], ["North", 1, 50], [None, 2], [None, 4], ["South", 9, 5]]
    for row, values in enumerate(rows, top):
        for column, value in enumerate(values, left):
            book.active.cell(row, column, value)
    for column in (left, left + 2):
        book.active.merge_cells(None, top + 1, column, top + 3, column)
    [table] = read(saved(book.save))
    assert first("SELECT sum(n), sum(fee) FROM t WHERE region = 'North'", table) == "7,50"
    assert "Filled 2 cells" in table.summary and "1 merged number" in table.summary


@pytest.mark.parametrize("name", ["a.csv", ""])
@pytest.mark.parametrize("corner", ["Region", ""])
@pytest.mark.parametrize("above", ["", "Sales\n\n"])
def test_years_can_be_a_header(above, corner, name):
    [table] = read(above + lines(f"{corner},2024,2025 N,2000,1950 S,10,20 W,1,2"), name)
    assert first('SELECT sum("2024"), sum("2025") FROM t', table) == "2011,1972"


def test_years_can_be_data():
    [table] = read(lines("Ana,2019,2020 Bo,2021,2022 Cy,2001,2010"))
    assert "3 rows" in table.summary and "no header" in table.summary


@pytest.mark.parametrize(
    ("word", "legacy"),
    [
        ("£5 each", "windows-1252"),
        ("Москва", "windows-1251"),
        ("円", "shift_jis"),
        ("①髙", "cp932"),
    ],
)
def test_text_is_unicode_or_else_in_the_legacy_encoding(word, legacy):
    text = f"a,n\n{word},1\nx,2\n"
    for codec in (check_legacy(legacy), "utf-8", "utf-16"):
        [table], assumption = read_file("a.csv", text.encode(codec), legacy, clean=str)
        assert [*rows_of(table)][1] == [word, "1"]
        assert (f"read as {legacy}" in assumption) if codec == legacy else not assumption
    assert "read as windows-1252" in read_file("a.csv", text.encode(legacy), clean=str)[1]


@pytest.mark.parametrize("name", ["klingon", "rot13", "utf-16", "cp037"])
def test_a_legacy_encoding_is_a_code_page(name):
    with pytest.raises(ValueError, match="code page"):
        check_legacy(name)


def test_colour_codes_damage_and_a_late_accent_are_still_text():
    assert text_of(b"\x1b[31mred\x1b[0m\b", "cp1251") == "\x1b[31mred\x1b[0m\b"
    assert text_of("Zoë Müller ".encode() + b"\xc3 x", "cp1251") == "Zoë Müller \ufffd x"
    assert "café x" in text_of(b"line\n" * 300_000 + b"caf\xe9 x", "cp1252")


@pytest.mark.parametrize(("style", "note"), [("strike", "struck"), ("superscript", "Raised")])
@pytest.mark.parametrize("is_on", [True, False])
def test_formatting_that_changes_a_documents_sense_is_mentioned(style, note, is_on):
    document = docx.Document()
    setattr(document.add_paragraph("The fee is 700").add_run("900").font, style, is_on)
    [text] = read(saved(document.save), "a.docx")
    assert (note in text.summary) == is_on


def test_tracked_changes_are_mentioned():
    document = docx.Document()
    old = f'<w:del {nsdecls("w")} w:id="1"><w:r><w:delText>900</w:delText></w:r></w:del>'
    document.add_paragraph("The fee is 700")._p.append(parse_xml(old))
    [text] = read(saved(document.save), "a.docx")
    assert "as if accepted" in text.summary and "900" not in text.summary


def word():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_comment(document.add_paragraph(f"Terms {SECRET}").runs, "Too long", "Ana")
    for cell, text in zip(document.add_table(1, 3).rows[0].cells, ["Fee", "", "5"], strict=True):
        cell.text = text
    return saved(document.save)


def deck():
    slides = pptx.Presentation()
    slide = slides.slides.add_slide(slides.slide_layouts[5])
    slide.shapes.title.text = f"Plan {SECRET}"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    table = slide.shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Fee", "5"
    slide.notes_slide.notes_text_frame.text = "Smile"
    return saved(slides.save)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (
            word,
            "Draft\nTerms [redacted]\nFee |  | 5\n[Comment by Ana on “Terms [redacted]”] Too long",
        ),
        (deck, "[Slide 1]\nPlan [redacted]\nGrouped\nFee | 5\n[Speaker's notes] Smile"),
        (lambda: gzip.compress(f"up\n{SECRET}".encode()), "up\n[redacted]"),
    ],
)
def test_documents_decks_and_gzipped_logs_give_their_text(make, text):
    assert read(make(), "a.log.gz")[0].body.decode() == text


def zipped(name, content=b"x"):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped("word/document.xml"), "Word document is damaged"),
        (zipped("ppt/presentation.xml"), "PowerPoint deck is damaged"),
        (zipped("word/document.xml", bytes(20_000)), "unpacks"),
        (gzip.compress(b"a" * 20_000), "unpacks"),
        (gzip.compress(b"a log line")[:-9], "incomplete"),
        (zipped("a.csv"), "an archive"),
        (gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "an archive"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_packed_file_is_refused_with_its_cause(data, cause, monkeypatch):
    monkeypatch.setattr(archives, "_UNPACKED", 10_000)
    monkeypatch.setattr(archives, "MAX_RESULT_BYTES", 10_000)
    with pytest.raises(ToolError, match=cause):
        read(data, "a")


def test_posted_csv_keeps_codes_and_reads_back():
    [table] = read("zip,tel,n\n02134,+4930123,-5\n90210,+4930124,1\n")
    _, text = export("t", table)
    assert text.startswith('\ufeffzip,tel,n\r\n"=""02134""","=""+4930123""",-5\r\n')
    assert read(text)[0].body == table.body


def cells_of(table):
    return [*openpyxl.load_workbook(io.BytesIO(workbook_of(table))).active.rows][1]


def test_a_workbook_has_real_types():
    text = "zip,n,day,at,ok,id\n90210,1.50,2024-03-01,2024-03-01T10:00+02:00,true,12345678901234567"
    [table] = read(text + "\n02134,,,,,")
    rest = [1.5, datetime.fromisoformat("2024-03-01"), datetime.fromisoformat("2024-03-01 08:00")]
    rest += [True, "12345678901234567"]
    assert [cell.value for cell in cells_of(table)] == ["90210", *rest]
    assert [cell.value for cell in cells_of(text)] == [90210, *rest]


@pytest.mark.parametrize(
    "text",
    ["=1+1", "{=1+1}", "@a", "https://a.example", "02134", "<r><t>a</t></r>", str(date.min)],
)
def test_text_in_a_workbook_stays_text(text):
    [cell] = cells_of(f"a\n{text}")
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_what_a_workbook_cannot_hold_is_refused():
    with pytest.raises(ToolError, match="32,767"):
        workbook_of("a\n" + "x" * 40_000)
    with pytest.raises(ToolError, match="Only a table"):
        workbook_of(read("Some words.", "a.txt")[0])
