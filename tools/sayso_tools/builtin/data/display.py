"""What an xlsx sheet shows but its values do not, since calamine reads no formats."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from sayso_tools.builtin.data.texts import listed
from sayso_tools.support.words import counted

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]|[- ]')
_LOCALE = re.compile(r"\[\$([^]-]*)[^]]*]")  # As in [$€-407], whose $ is no currency.
_CURRENCY = re.compile(r"[$€£¥₹]|\b(USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr|zł)\b")
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row(?=[^<>]*\shidden="(?:1|true)")[^<>]*\sr="(\d{1,7})"')


@dataclass
class SheetDisplay:
    widths: dict[int, dict[int, int]] = field(default_factory=dict)
    """How many digits a cell with leading zeros shows, by row and then column, counted from 0."""
    notes: list[str] = field(default_factory=list)


def displays_of(archive: ZipFile) -> dict[str, SheetDisplay]:
    """By the sheet's name."""
    formats = {
        each.get("numFmtId"): each.get("formatCode", "")
        for each in _find(archive, "xl/styles.xml", "{*}numFmts/*")
    }
    widths, currencies = {}, {}
    for index, style in enumerate(_find(archive, "xl/styles.xml", "{*}cellXfs/*")):
        code = formats.get(style.get("numFmtId"), "")
        if re.fullmatch("0{2,30}", digits := _LITERAL.sub("", code).partition(";")[0]):
            widths[index] = len(digits)
        elif currency := _CURRENCY.search(_LOCALE.sub(r" \1 ", code)):
            currencies[index] = currency[0]
    displays = {}
    for name, path in _sheets(archive):
        sheet = archive.read(path)
        notes = _hidden_rows(sheet) + _mixed_currencies(sheet, currencies)
        displays[name] = SheetDisplay(_widths(sheet, widths), notes)
    return displays


def _find(archive: ZipFile, path: str, query: str) -> list[Element]:
    return fromstring(archive.read(path)).findall(query) if path in archive.namelist() else []


def _sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    links = _find(archive, "xl/_rels/workbook.xml.rels", "*")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in _find(archive, "xl/workbook.xml", "{*}sheets/*"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets.get(link, "")
        path = target[1:] if target.startswith("/") else f"xl/{target}"
        if path in archive.namelist():
            yield sheet.get("name", ""), path


def _cells(sheet: bytes, styles: Iterable[int]) -> Iterator[tuple[int, str, int]]:
    """The style, column and row of each in these styles. A pattern is quicker than a parser."""
    if wanted := b"|".join(b"%d" % style for style in styles):
        cell = rb'<(?:\w+:)?c(?=[^<>]*\ss="(%b)")[^<>]*\sr="([A-Z]{1,3})(\d{1,7})"[^<>/]*>' % wanted
        for match in re.finditer(cell, sheet):
            yield int(match[1]), match[2].decode(), int(match[3])


def _widths(sheet: bytes, styles: dict[int, int]) -> dict[int, dict[int, int]]:
    widths: dict[int, dict[int, int]] = {}
    for style, letters, row in _cells(sheet, styles):
        column = 0
        for letter in letters:
            column = column * 26 + ord(letter) - ord("A") + 1
        widths.setdefault(row - 1, {})[column - 1] = styles[style]
    return widths


def _hidden_rows(sheet: bytes) -> list[str]:
    if not (rows := [number.decode() for number in _HIDDEN_ROW.findall(sheet)]):
        return []
    where = f"row {listed(rows, 50)} of the file"
    return [f"Beware: kept {counted(len(rows), 'row')} that the sheet hides or filters ({where})."]


def _mixed_currencies(sheet: bytes, styles: dict[int, str]) -> list[str]:
    columns: dict[str, set[str]] = {}
    if len({*styles.values()}) > 1:
        for style, letters, _ in _cells(sheet, styles):
            columns.setdefault(letters, set()).add(styles[style])
    if not (mixed := [letters for letters, found in columns.items() if len(found) > 1]):
        return []
    return [
        f"Beware: the formats in column {listed(mixed, 50)} of the file show several currencies, "
        "which the table does not tell apart. Do not add them up."
    ]
