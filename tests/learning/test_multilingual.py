"""Papers in other languages than English. The texts are model-written."""

import math
import random

import pytest

from kbq.learning.text.analyser import Analyser
from kbq.learning.text.coverage import LanguageCoverage
from kbq.learning.text.documents import Document, Documents
from kbq.records import Category
from tests.support import corpus
from tests.support.shared_libraries import in_english

SVM = ("--method", "tfidf-svm")
RECIPES = {
    "ru": "нарезать лук морковь обжарить масле добавить соль перец варить суп минут тесто муку",
    "fr": "couper les oignons et faire revenir dans du beurre avec le sel puis cuire la soupe",
}
GERMAN = {
    "astro": "Sterne Sonne Fernrohr Umlaufbahn Milchstraße Finsternis Weltall Himmel",
    "bio": "Zellen Erbgut Eiweiß Gewebe Lebewesen Stoffwechsel Pflanzen Tiere",
    "law": "Gericht Richter Vertrag Urteil Anwalt Berufung Kläger Haftung",
}


def stems(text, language, stated=None):
    analyser = Analyser.of(["en", language])
    words = Documents([Document("", text, stated or language)], analyser=analyser).words
    return words.by_text(words.stems)[0]


@pytest.mark.parametrize(
    ("language", "plain", "inflected"),
    [
        ("fi", "kirjasto metsä", "ja kirjastoissa sekä metsässä"),
        ("fr", "bibliothèque national", "les bibliothèques et des nationaux"),
        ("de", "Buch Straße", "die Bücher und den STRASSEN"),
        ("ru", "библиотека учебник", "в библиотеках и учебниками"),
        ("es", "biblioteca nación", "las bibliotecas de las naciones"),
        ("sv", "bibliotek skog", "biblioteken och skogarna"),
        ("nb", "bibliotek skog", "bibliotekene og skogene"),
        ("el", "βιβλιοθήκη", "και οι ΒΙΒΛΙΟΘΗΚΕΣ"),
        ("tr", "İnsan Işık", "insanlar ve ışıklar"),
    ],
)
def test_stems_and_stop_words_follow_the_language(language, plain, inflected):
    assert stems(inflected, language) == stems(plain, language)
    assert len(stems(plain, language)) == len(plain.split())


def test_an_abstract_in_another_language_than_its_record_is_stemmed_in_its_own():
    text = "the libraries of the world and their holdings"
    assert stems(text, "fi") == stems(text, "en") == ["librari", "world", "hold"]


def test_a_noun_in_a_list_of_stop_words_counts_if_a_label_ends_in_it():
    papers = Documents([Document("", "вода и почва", "ru")])
    coverage = LanguageCoverage.of([Category("a", "Вода и почва")], [()], "ru", papers, papers)
    assert {"вода", "и"} <= {*coverage.analyser.stop_words["ru"]}
    coverage = LanguageCoverage.of([Category("a", "Питьевая вода")], [()], "ru", papers, papers)
    assert papers.analysed_by(coverage.analyser).words.distinct.count("вода") == 1


@pytest.mark.parametrize(("language", "word"), [("zh", "人工智能"), ("zh", "地理"), ("ja", "がん")])
def test_no_character_of_an_unspaced_word_is_taken_for_a_stop_word(language, word):
    assert len(stems(word, language)) >= len(word)


UNSPACED = {
    "zh": (
        "研究 分析 的 和",
        "恒星 行星 望远镜 轨道",
        "细胞 基因 蛋白质 细菌",
        "法院 法官 合同 判决",
    ),
    "ja": (
        "研究 について の と",
        "恒星 惑星 望遠鏡 ブラックホール",
        "細胞 遺伝子 たんぱく質 ウイルス",
        "裁判所 契約 判決 弁護士",
    ),
    "th": (
        "การศึกษา และ ของ ใน",
        "ดาวฤกษ์ ดาวเคราะห์ กล้องโทรทรรศน์ วงโคจร",
        "เซลล์ ยีน โปรตีน แบคทีเรีย",
        "ศาล ผู้พิพากษา สัญญา ทนายความ",
    ),
}


def test_one_model_learns_chinese_japanese_and_thai(embedded):
    embedded.load_scheme()
    chance = random.Random(0)

    def paper(language, number):
        common, *topics = (some.split() for some in UNSPACED[language])
        words = chance.choices(common, k=6) + chance.choices(topics[number % 3], k=3)
        title, label = "".join(chance.sample(words, 9)), list(corpus.TOPICS)[number % 3]
        return {"id": f"{language}{number}", "title": title, "categories": [label]}

    for name, numbers in (("train", range(9)), ("test", range(9, 21))):
        papers = [paper(language, number) for language in UNSPACED for number in numbers]
        embedded.ingest(papers, "--collection", name)
    embedded.train()
    report = embedded.ask("evaluate", "--collection", "test")
    assert report["by_language"].keys() == UNSPACED.keys()
    assert min(one["precision_at_1"] for one in report["by_language"].values()) > 0.9


@pytest.mark.parametrize(
    ("language", "recipes", "scheme"),
    [
        ("ru", 60, corpus.SCHEME),
        ("fr", 60, corpus.SCHEME),
        ("ru", 90, "id,name\nastro,Astronomy\nbio,Biology\nlaw,Law\n"),
    ],
    ids=["another script", "the same script", "most papers, and names that no paper uses"],
)
def test_unlabelled_papers_do_not_teach_a_model_their_language(embedded, language, recipes, scheme):
    embedded.load_scheme(scheme)
    chance, words = random.Random(0), RECIPES[language].split()
    embedded.ingest(corpus.papers(60, "train"), "--collection", "train")
    texts = [" ".join(chance.sample(words, 12)) for _ in range(recipes)]
    embedded.ingest([{"id": f"recipe-{n}", "title": text} for n, text in enumerate(texts)])
    embedded.train()
    embedded.ingest(corpus.papers(12, "new", labelled=False))
    embedded.run("classify")
    lines = embedded.export()
    foreign = [line for key, line in lines.items() if key.startswith("recipe")]
    assert {line["status"] for line in foreign} == {"abstained"}
    # The detector cannot tell the language of every jumble of words.
    assert sum(f"language ({language})" in line["reason"] for line in foreign) > 0.75 * recipes
    assert sum(line["status"] == "automatic" for line in lines.values()) == 12
    assert embedded.ask("suggest", texts[0])["status"] == "abstained"
    assert embedded.ask("suggest", "Comets")["categories"] == ["astro"]


def test_a_record_in_two_languages_teaches_both_and_is_tagged_from_both(embedded):
    embedded.load_scheme()
    chance = random.Random(0)

    def row(key, english, topic, label):
        german = " und ".join(chance.sample(GERMAN[topic].split(), 5))
        return f"{key},en,Study,{english},Studie,{german},{label}\n"

    header = "id,language,title_en,abstract_en,title_de,abstract_de,categories\n"
    rows = [row(p["id"], p["abstract"], *p["categories"] * 2) for p in corpus.papers(24)]
    embedded.run("ingest", embedded.write("a.csv", header + "".join(rows)), "--collection", "train")
    rows = [row(topic, "Results of a review", topic, "") for topic in GERMAN]
    embedded.run("ingest", embedded.write("b.csv", header + "".join(rows)))
    embedded.train(*SVM)
    embedded.run("classify")
    lines = embedded.export()
    assert [lines[topic]["categories"][0] for topic in GERMAN] == list(GERMAN)
    german = "Die Urteile der Gerichte über die Haftung aus Verträgen"
    assert embedded.ask("suggest", german)["categories"] == ["law"]


def test_the_indexers_measures_are_means_over_papers_and_are_given_by_language(embedded):
    embedded.load_scheme()
    embedded.ingest(in_english(corpus.papers(24)), "--collection", "train")
    embedded.train(*SVM)
    text = "galaxy star planet comet telescope orbit gene cell"  # astro, then bio, then law
    papers = [
        {"id": "first", "title": text, "language": "en", "categories": ["astro"]},
        {"id": "lower", "title": text, "language": "en", "categories": ["law", "bio"]},
        {"id": "abstained", "title": RECIPES["ru"], "categories": ["bio"]},
    ]
    embedded.ingest(papers, "--collection", "test")
    lower = (1 / math.log2(3) + 1 / math.log2(4)) / (1 + 1 / math.log2(3))
    sums = {"precision_at_1": 1, "f1_at_5": 2 / 4 + 4 / 5, "recall_at_20": 2}
    sums |= {f"ndcg_at_{length}": 1 + lower for length in (5, 10, 20)}
    report = embedded.ask("evaluate", "--collection", "test")
    assert report["ranking"] == pytest.approx({name: one / 3 for name, one in sums.items()})
    english, russian = (report["by_language"][one] for one in ("en", "ru"))
    assert (english["papers"], russian["papers"]) == (2, 1)
    for name, total in sums.items():
        assert (english[name], russian[name]) == pytest.approx((total / 2, 0))
