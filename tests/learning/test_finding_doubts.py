"""Which labels are doubted, in a synthetic thesaurus where half of the true ones are rare."""

import random

import pytest

from tests.support.shared_libraries import in_english, new_library

FIELDS, RARE_IN_A_FIELD, RECORDS = 12, 40, 600
EDITIONS = [f"edition-{number}" for number in range(8)]


def coined(generator, count):
    return ["".join(generator.choices("bdfgklmnprstaeiou", k=8)) for _ in range(count)]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """No text names a rare subject, so the field of its other papers is all that speaks for it."""
    generator = random.Random(0)
    words = [coined(generator, 30) for _ in range(FIELDS)]
    subjects = [[f"f{f}", *(f"f{f}r{r}" for r in range(RARE_IN_A_FIELD))] for f in range(FIELDS)]

    def paper(key, field):
        title, abstract = (" ".join(generator.sample(words[field], size)) for size in (5, 15))
        labels = [subjects[field][0], generator.choice(subjects[field][1:])]
        return {"id": key, "title": title, "abstract": abstract, "categories": labels}

    papers = [paper(f"right-{number}", number % FIELDS) for number in range(RECORDS)]
    for number in range(12):
        papers.append(swapped := paper(f"swapped-{number}", number))
        swapped["categories"][1] = papers[number + 1]["categories"][1]
    papers.append(lacking := paper("lacking", 0))
    del lacking["categories"][0]
    work = paper("", 1) | {"title": " ".join(coined(generator, 4)), "categories": ["f1", "f2"]}
    papers += [work | {"id": key, "date": str(2000 + at)} for at, key in enumerate(EDITIONS)]

    library = new_library(tmp_path_factory.mktemp("doubts"))
    rows = (f"{key},{coined(generator, 1)[0]}\n" for field in subjects for key in field)
    library.load_scheme("id,name\n" + "".join(rows), "--tagging", "equal")
    library.ingest(in_english(papers))
    return {one["id"]: one for one in library.ask("papers", "doubts", "--limit", len(papers) // 20)}


def named(subjects):
    return [subject["category"] for subject in subjects]


def test_most_swaps_of_rare_subjects_are_among_the_first_twentieth(found):
    swaps = [doubt for key, doubt in found.items() if key.startswith("swapped")]
    assert len(swaps) >= 8
    assert all("r" in named(doubt["wrong"])[0] for doubt in swaps)


def test_a_sure_subject_is_missed(found):
    assert named(found["lacking"]["missing"]) == ["f0"]


def test_editions_do_not_vouch_for_a_mistake_that_they_share(found):
    assert [named(found[key]["wrong"]) for key in EDITIONS] == [["f2"]] * len(EDITIONS)
