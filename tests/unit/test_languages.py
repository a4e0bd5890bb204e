import pytest

from kbq.catalog.papers.texts import Text, texts_of
from kbq.db.papers import Paper, packed_versions
from kbq.languages import code_of, detect, detect_among
from kbq.records import Version

SENTENCES = {
    "de": "Gezeiten bewegen den Sand an der Küste",
    "en": "TIDES MOVE SAND ALONG THE COAST",
    "fi": "Vuorovesi siirtää hiekkaa pitkin rannikkoa",
    "ru": "Приливы перемещают песок\nвдоль побережья",
    "zh": "潮汐沿海岸搬运泥沙的研究",
    "ja": "潮汐による海岸の砂の移動",
    "th": "น้ำขึ้นน้ำลงพัดพาทรายไปตามชายฝั่ง",
}


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("de", "ger,deu,de-DE,DE,German,Deutsch, german ,http://lexvo.org/id/iso639-3/deu"),
        ("en", "en_US,eng,ENG.,English,Englisch"),
        ("zh", "chi,cmn,zh-Hant,中文"),
        ("tl", "tgl,fil"),
        ("gsw", "gsw"),
        (None, "und,mul,zxx,other,,|||,N/A,NA,nan,Unknown,Not available,Undetermined,xx,12"),
    ],
)
def test_a_language_is_known_by_any_of_its_codes_and_names(code, names):
    assert {name: code_of(name) for name in names.split(",")} == dict.fromkeys(
        names.split(","), code
    )


def test_a_text_shows_its_language_unless_it_is_too_short():
    assert list(map(detect, SENTENCES.values())) == list(SENTENCES)
    assert [detect(text) for text in ("", "12345", "Stars", "\ud800\x00")] == [None] * 4


def test_given_languages_are_ranked_as_they_were_named():
    (best, chance), *others = detect_among(SENTENCES["fi"], ["en", "fin", "nonsense"])
    assert best == "fin"
    assert 0.7 < chance <= 1
    assert {name for name, chance in others if 0 <= chance < 0.1} == {"en", "nonsense"}


def test_a_papers_texts_are_its_main_version_and_then_its_translations():
    paper = Paper(1, 0, 0, 1, None, False, "a", None, "", "", "", "Sand", SENTENCES["de"])
    paper = paper._replace(language="de")
    assert texts_of(paper) == [Text("de", "Sand", SENTENCES["de"])]
    versions = packed_versions([Version("fi", "Hiekka", "Vuorovesi")])
    paper = paper._replace(
        language="sv", abstract="", keywords="a\nb", full_text="Mer", versions=versions
    )
    assert texts_of(paper) == [Text("sv", "Sand", "\na\nb\nMer"), Text("fi", "Hiekka", "Vuorovesi")]
