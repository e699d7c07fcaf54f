"""Find the xlsx cells that are shown with leading zeros, since calamine reads no formats."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

Widths = dict[int, dict[int, int]]
"""How many digits a cell shows, by its row and then its column, counted from 0."""

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]|[- ]')


def padded_cells(archive: ZipFile) -> dict[str, Widths]:
    """By the sheet's name. The sheets are searched only if a format pads."""
    formats = {
        each.get("numFmtId"): _LITERAL.sub("", each.get("formatCode", "")).partition(";")[0]
        for each in _find(archive, "xl/styles.xml", "{*}numFmts/*")
    }
    styles = {
        str(index).encode(): len(code)
        for index, style in enumerate(_find(archive, "xl/styles.xml", "{*}cellXfs/*"))
        if re.fullmatch("0{2,30}", code := formats.get(style.get("numFmtId"), ""))
    }
    if not styles:
        return {}
    return {name: _widths(archive.read(path), styles) for name, path in _sheets(archive)}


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


def _widths(sheet: bytes, styles: dict[bytes, int]) -> Widths:
    """A pattern is many times quicker than parsing the XML."""
    cell = rb'<(?:\w+:)?c(?=[^<>]*\ss="(%b)")[^<>]*\sr="([A-Z]{1,3})(\d{1,7})"' % b"|".join(styles)
    widths: Widths = {}
    for match in re.finditer(cell, sheet):
        style, letters, row = match.groups()
        column = 0
        for letter in letters:
            column = column * 26 + letter - ord("A") + 1
        widths.setdefault(int(row) - 1, {})[column - 1] = styles[style]
    return widths
