def test_a_search_ignores_case_in_any_script_and_has_no_wildcards(library):
    titles = {"a": "Über ÖKOLOGIE", "b": "100% of_it", "c": "Наука", "d": "1000 of it"}
    library.ingest([{"id": key, "title": title} for key, title in titles.items()])
    for text, found in {"über ökO": "a", "0%": "b", "F_I": "b", "НАУ": "c", "uber": ""}.items():
        assert "".join(library.papers("--search", text)) == found, text
