"""The manual's page "Index with LCSH or Dewey", followed on a model-written catalogue."""

import csv
import re
import shlex

import pymarc

from tests.support import CHECKOUT
from tests.support.catalogues import as_binary, record
from tests.support.headings import PUBLISHED

PAGE = (CHECKOUT / "docs/lcsh-and-dewey.md").read_text()
TOPICS = {
    "Judges and trials": ("650 _0 $aCourts $z{}.", "347.7"),
    "Hives and honey": ("650 _0 $aBees $z{}.", "638.1"),
    "Roads and atlases": ("651 _0 $a{} $vMaps.", "912.73"),
}
PLACES = "Alaska", "Texas"


def catalogued(number):
    (words, (heading, dewey)), place = list(TOPICS.items())[number % 3], PLACES[number % 2]
    title = f"{words} in {place}, part {number}"
    return record(f"old{number}", title, heading.format(place), f"082 04 $a{dewey} $223")


def decide_as_the_page_says(sheet):
    """Gives the first row every whole heading that the page's table has."""
    typed = re.findall(r"^\| `(Courts(?:--\w{3}| \$).*?)` \|", PAGE, re.MULTILINE)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    with sheet.open("w", encoding="utf-8", newline="") as file:
        decided = row | {"decision": "|".join(["Courts--Alaska", *typed])}
        csv.writer(file).writerows([decided, decided.values()])


def test_the_pages_commands_lead_from_a_catalogue_to_written_headings(embedded):
    embedded.write("catalogue.mrc", b"".join(as_binary(catalogued(n)) for n in range(18)))
    embedded.write("new.mrc", as_binary(record("new", "Trials and their judges in Alaska")))
    embedded.write("lcsh.csv", PUBLISHED)
    for command, shown in re.findall(r"^\$ kbq (.*)\n(.*)", PAGE, re.MULTILINE):
        printed = embedded.run(*shlex.split(command)).stdout
        assert re.match(".*".join(map(re.escape, shown.split("..."))), printed), command
        if command == "classify":
            ranking = embedded.export()["new"]["ranking"]
            fields = {ranked["heading"].split("--")[0]: ranked["field"] for ranked in ranking}
            assert (fields["Courts"], fields["Alaska"]) == ("650", "651")
        elif command.startswith("review export"):
            decide_as_the_page_says(embedded.folder / "sheet.csv")

    fields = pymarc.Record((embedded.folder / "tagged.mrc").read_bytes()).get_fields("650")
    assert sorted((field["a"], field["z"]) for field in fields) == [
        ("Courts", "Alaska."),
        ("Courts", "Nunavik."),
        ("Courts", "Yukon Flats Region."),
    ]
    assert embedded.papers("--scheme", "dewey")["old1"]["labels"] == ["638"]
    assert "sh1--Nunavik" in embedded.papers("--scheme", "lcsh")["new"]["tags"]
