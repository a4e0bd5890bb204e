"""A model-written catalogue with subdivided headings and class numbers."""

import pymarc

from tests.support.catalogues import as_binary, record

CATALOGUE = [
    ("Judges of the north", "650 _0 $aCourts $zAlaska.", "082 04 $a347/.798 $223"),
    ("Frontier justice", "650 _0 $aCourts $zAlaska $xHistory.", "650 _0 $aCourts $zTexas."),
    (
        "Trials by the gulf",
        "650 _0 $aCOURTS $zAlabama.",
        "082 04 $a345.761",
        "050 _4 $aKFA510 $b.T7",
    ),
    ("Appeals in the cold", "650 _0 $aCourts $zalaska.", "655 _0 $aLaw reports."),
    ("Mites in the hive", "650 _0 $aBees $xDiseases $zAlaska.", "082 04 $a638.15"),
    ("Foulbrood", "650 _0 $aBees $xDiseases.", "650 _7 $aApiaries. $2fast", "050 00 $aSF538"),
    ("Hives counted", "650 _0 $aBees $xStatistics $vPeriodicals.", "050 _4 $aIN PROCESS"),
    ("Honey in figures", "650 _0 $aBees $vStatistics.", "082 04 $a[Fic]", "050 _4 $aSB191.2"),
    ("Roads of the state", "651 _0 $aAlaska $vMaps.", "651 _0 $aJuneau (Alaska)"),
    ("Soldiers at large", "610 10 $aUnited States. $bArmy $xHistory."),
    ("Closed for a year", "650 _0 $aCOVID-19 Pandemic, 2020- $xEconomic aspects."),
    ("Letters by wire", "650 _0 $aE-mail.", "650 _0 $aC++ (Computer program language)"),
    ("More letters", "650 _0 $aE-mail.", "650 _0 $aC (Computer program language)"),
    ("Yet more letters", "650 _0 $aEmail.", "653 __ $ainbox zero"),
    ("A guess", "650 _0 $81\\p $aRobots.", "883 0_ $81\\p $aanother indexer"),
]
NEW = record("new", "Benches and hives")
PUBLISHED = """id,name,uri,synonyms
sh1,Courts,https://example.org/sh1,
sh2,Bees,https://example.org/sh2,
sh3,Bees--Diseases,https://example.org/sh3,
sh4,Electronic mail messages,https://example.org/sh4,E-mail
sh5,Stadiums--Texas,https://example.org/sh5,
sh6,Stadiums,https://example.org/sh6,
sh7,Juneau (Alaska),https://example.org/sh7,
"""


def ingest(library, *records):
    return library.ask("ingest", library.write("records.mrc", b"".join(map(as_binary, records))))


def with_catalogue(library):
    ingest(library, NEW, *(record(f"r{n}", *fields) for n, fields in enumerate(CATALOGUE)))
    return library


def derive(library, source="lcsh", *options, **expected):
    arguments = "categories", "derive", "--scheme", source, "--marc-source", source, *options
    return library.ask(*arguments, **expected)


def written(library, into=None):
    """The headings of the new record after an export, without kbq's mark and the final stop."""
    into = into or library.write("new.mrc", as_binary(NEW))
    library.run("export", "--format", "marc", "--into", into, "--output", "out.mrc")
    tagged = (library.folder / "out.mrc").replace(library.folder / "tagged.mrc")
    fields = pymarc.Record(tagged.read_bytes()).subjects
    return {
        " ".join([field.tag, "".join(field.indicators).replace(" ", "_"), *parts]).rstrip(".")
        for field in fields
        for parts in [[f"${code}{text}" for code, text in field.subfields if code not in "78"]]
    }
