"""Guesses the MARC subfield of a subdivision for which no record has given one."""

import re
from functools import cache

from kbq.subjects import spelling_key

FORM, TOPIC, PERIOD, PLACE = "vxyz"

_PERIOD = re.compile(
    r"(?:^|, |^To |\bca\. )(?:\d{3,4}(?:-(?:ca\. )?\d{0,4})?|\d+ B\.C\.)$"
    r"|^\d\d?(?:st|nd|rd|th)\b.* centur|^Early works to \d"
)
# A place's name is capitalised throughout, and a topic's only at its start.
_PLACE = re.compile(
    r"\S (?:Basin|Bay|Coast|County|Islands?|Lakes?|Mountains|Ocean|Peninsula|Region|River|Sea"
    r"|States|Valley|Watershed)\b|^(?:Lake|Gulf of|Mount) [A-Z]|\((?:State|[A-Z][\w. ]*\.)\)$"
)
_FORMS = (
    "Abstracts|Archives|Atlases|Bibliography|Biography|Case studies|Cases|Catalogs|Congresses"
    "|Correspondence|Databases|Diaries|Dictionaries|Directories|Drama|Encyclopedias|Exhibitions"
    "|Fiction|Guidebooks|Handbooks, manuals, etc.|Indexes|Interviews|Juvenile fiction"
    "|Juvenile literature|Laboratory manuals|Maps|Periodicals|Pictorial works|Poetry"
    "|Popular works|Problems, exercises, etc.|Sources|Statistics|Tables|Textbooks"
)
# ISO 3166 lacks these, or calls them otherwise.
_REGIONS = (
    "Africa|America|Arctic regions|Asia|Central America|Developing countries|England|Europe"
    "|European Union countries|Great Britain|Korea (North)|Korea (South)|Latin America|Middle East"
    "|North America|Northern Ireland|Russia (Federation)|Scotland|South America|Soviet Union"
    "|Turkey|Wales"
)
_FEDERATIONS = ("US", "CA", "AU")  # whose states stand in a heading without their country


def guessed_code(text: str) -> str:
    key = spelling_key(text)
    if key in _forms():
        return FORM
    if _PERIOD.search(text):
        return FORM if text.startswith("Early works") else PERIOD
    return PLACE if _PLACE.search(text) or key in _places() else TOPIC


@cache
def _forms() -> frozenset[str]:
    return frozenset(map(spelling_key, _FORMS.split("|")))


@cache
def _places() -> frozenset[str]:
    import pycountry  # its tables take long to read, and most commands need none

    countries = (getattr(country, "common_name", country.name) for country in pycountry.countries)
    states = (state.name for state in pycountry.subdivisions if state.country_code in _FEDERATIONS)
    return frozenset(map(spelling_key, (*countries, *states, *_REGIONS.split("|"))))
