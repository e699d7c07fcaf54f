"""Searching a channel's tools."""

import json

import pytest

from sayso.agent.definition.catalog import ToolCatalog


def catalog_of(**descriptions):
    schema = {"type": "object", "properties": {}}
    listed = [
        {"name": n, "description": d, "input_schema": schema} for n, d in descriptions.items()
    ]
    return ToolCatalog(listed, ["wiki"], taken=descriptions)


def defined(result):
    return [json.loads(line)["name"] for line in result.split("\n") if line.startswith("{")]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("remove pages", "wiki__deletePage"),
        ("getPage", "wiki__get-page"),
        ("facture impayee", "relance"),
        ('name: "delete* AND (NOT page^ NEAR/2 -', "wiki__deletePage"),
    ],
)
def test_a_query_is_taken_as_words(query, best):
    tools = {"wiki__get-page": "", "wiki__deletePage": "", "relance": "Une facture impayée."}
    assert defined(catalog_of(**tools, a="", b="", c="").search(query))[0] == best


@pytest.mark.parametrize("query", ["zebra", "the", ",", '"', "\u0301", "🦓"])
def test_a_query_that_fits_nothing_says_so(query):
    assert catalog_of(deploy="Roll the service out.").search(query).startswith("No tool here")


def test_matches_past_the_fifth_or_past_the_room_are_only_named():
    result = catalog_of(**{f"page_{n}": "" for n in range(7)}).search("page")
    assert len(defined(result)) == 5 and result.endswith("page_5, page_6]")
    result = catalog_of(page_0="x " * 20_000, page_1="x " * 20_000).search("page")
    assert defined(result) == ["page_0"] and result.endswith("page_1]")


def test_the_index_names_a_sources_tools_while_they_are_few():
    few = catalog_of(deploy="", wiki__get_page="").finder.description
    assert few.endswith("- not from a server (1): deploy\n- wiki (1): wiki__get_page")
    many = catalog_of(**{f"wiki__get_page_{n}": "" for n in range(5_000)}).finder.description
    assert "- wiki (5000): about page, " in many and len(many) < 400
