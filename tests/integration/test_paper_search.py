from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from kbq.service import Service
from kbq.settings import Settings

PAPERS = {
    "a": {"title": "Über ÖKOLOGIE", "doi": "10.1000/AB-1(2)"},
    "b": {"title": "100% of_it"},
    "c": {"title": "Наука", "abstract": "深層学習の研究"},
    "d": {"title": "1000 of it", "authors": ["Mann, Thomas"]},
    "e": {"title": "Grundlagen der Pneumatik", "abstract": "Eine Maßnahme zur Bauenergie"},
    "f": {"title": "Oekologische Deep-sea études", "authors": ["Łukasz Godel", "Søren O’Neil"]},
}
FOUND = {
    "über ökO": "a",
    "uber": "a",
    "Oekologie": "a",
    "Ökologi": "af",
    "O\u0308kologie": "a",
    "0%": "b",
    "F_I": "b",
    "НАУ": "c",
    "学習": "c",
    "習学": "",
    "\\": "",
    '"': "",
    "Pneumatik Grundlagen": "e",
    '"der Pneumatik"': "e",
    "“Pneumatik der”": "",
    "MASSNAHME": "e",
    "energie": "e",
    "Pneumatik Thomas": "",
    "Thomas Mann": "d",
    "Mann, Thomas": "d",
    "lukasz Gödel": "f",
    "Soeren o'neil": "f",
    '"deep sea" ETUDES': "f",
    "10.1000/ab-1(2)": "a",
    "https://doi.org/10.1000/AB-1(2)": "a",
}


def test_a_search_finds_all_its_words_in_any_order_case_and_spelling(library):
    library.ingest([{"id": key} | paper for key, paper in PAPERS.items()])
    with closing(Service(Settings.from_environment(library.environment))) as service:

        def found(text):
            listed = "".join(paper.id for paper in service.papers.listing(search=text))
            assert service.papers.count(search=text) == len(listed)
            return listed

        assert {text: found(text) for text in FOUND} == FOUND

        @given(st.sampled_from(sorted(PAPERS)), st.randoms(), st.sampled_from(["upper", "lower"]))
        def any_of_a_titles_words_find_it(key, generator, case):
            words = getattr(PAPERS[key]["title"], case)().split()
            assert key in found(" ".join(generator.sample(words, generator.randint(1, len(words)))))

        any_of_a_titles_words_find_it()
        library.ingest([PAPERS["e"] | {"id": "e", "title": "Grundlagen der Hydraulik"}])
        library.run("papers", "delete", "d", "--yes")
        assert [found(text) for text in ("Hydraulik", "Pneumatik", "Mann")] == ["e", "", ""]
    assert not library.sql("SELECT * FROM search_texts WHERE text LIKE '%thomas%'")
    assert "2 of 5 papers" in library.run("papers", "list", "--limit", 2).stderr
