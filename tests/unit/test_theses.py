"""The title and the abstract of a thesis in PDF."""

import pytest

from kbq.formats.papers import pdf_text
from kbq.formats.papers.fields import bounded
from tests.support.exports import typeset

TITLE = "The movement of dunes on the northern shore"
ABSTRACT = "We measured forty dunes through two winters. They moved east."
STUDENT = (12, "Ada Example")


@pytest.mark.parametrize(
    "page",
    [
        [(20, "The movement of dunes"), (20, "on the northern shore"), STUDENT],
        [
            (26, "University of Exampleshire"),
            (26, "Master's Thesis"),
            (18, "The movement of"),
            (18, "dunes on the northern shore"),
            STUDENT,
        ],
        [(12, "THE MOVEMENT OF DUNES"), (12, "ON THE NORTHERN SHORE"), (12, "by"), STUDENT],
        [
            (12, "Faculty of Science"),
            (12, "The movement of dunes on"),
            (12, "the northern shore"),
            STUDENT,
        ],
    ],
    ids=["large type", "under a larger name", "capitals", "one size"],
)
def test_the_title_has_all_its_lines_and_nothing_else(page):
    assert pdf_text.read(typeset(page)).title.lower() == TITLE.lower()


def test_a_subtitle_in_smaller_type_belongs_to_the_title():
    page = [(22, "Moving dunes"), (16, "A study of the northern shore"), STUDENT]
    assert pdf_text.read(typeset(page)).title == "Moving dunes: A study of the northern shore"


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("Thesis Template", TITLE),
        ("The movement of dunes", TITLE),
        ("Dunes in motion", "Dunes in motion"),
    ],
)
def test_the_stated_title_counts_unless_it_is_a_templates_or_cut_short(stated, title):
    page = [(20, "The movement of dunes"), (20, "on the northern shore"), STUDENT]
    assert pdf_text.read(typeset(page, title=stated)).title == title


@pytest.mark.parametrize("leaders", [" . . . . . . . . . ", "...........", " "])
def test_the_abstract_takes_the_place_of_the_contents_pages(leaders):
    entries = [(9, f"{number}.1 Some section{leaders}{number}") for number in range(1, 40)]
    contents = [(14, "Contents"), (9, f"Abstract{leaders}iv"), *entries]
    summary = [(14, "Abstract"), (11, ABSTRACT), (11, "Keywords: sand"), (11, "Printed in 2020.")]
    thesis = pdf_text.read(typeset([(20, TITLE)], contents, entries, summary))
    assert thesis.abstract == ABSTRACT
    assert bounded(thesis.text) == f"{TITLE} Abstract {ABSTRACT} Keywords: sand Printed in 2020."


def test_an_abstract_after_long_thanks_is_within_the_stored_text():
    thanks = [(9, "I thank my parents and my teachers for all their patience and help.")] * 40
    thesis = pdf_text.read(typeset([(20, TITLE)], *[thanks] * 9, [(11, f"Summary: {ABSTRACT}")]))
    assert (thesis.abstract, bounded(thesis.text)) == (ABSTRACT, f"{TITLE} Summary: {ABSTRACT}")
