"""Model-written records as catalogues export them, and a reading of DSpace's import."""

import csv
import io
import json
import subprocess
import uuid
from xml.sax.saxutils import escape

import pymarc

LEADER = "00000nab a2200000 i 4500"
STARS, CELLS, COURTS = "Comet orbit and galaxy", "Gene protein and cell", "Court verdict on appeal"


def field(text):
    """From "650 _0 $aStars $2gnd", or from "001 17"."""
    if text < "010":
        return text[:3], text[4:]
    return (
        text[:3],
        text[4:6].replace("_", " "),
        [(one[0], one[1:]) for one in text.split(" $")[1:]],
    )


def record(number, title, *more):
    fields = [f"001 {number}"] * (number is not None) + [f"245 00 $a{title}", *more]
    return list(map(field, sorted(fields, key=lambda one: one[:3])))


def as_element(fields, leader=LEADER, prefix="", gap=""):
    def element(name, content, **attributes):
        listed = "".join(f' {key}="{value}"' for key, value in attributes.items())
        return f"<{prefix}{name}{listed}>{content}</{prefix}{name}>"

    parts = [element("leader", leader)]
    for tag, *rest in fields:
        if len(rest) == 1:
            parts.append(element("controlfield", escape(rest[0]), tag=tag))
        else:
            (ind1, ind2), subfields = rest
            inner = "".join(element("subfield", escape(text), code=c) for c, text in subfields)
            parts.append(element("datafield", inner, tag=tag, ind1=ind1, ind2=ind2))
    return element("record", gap + gap.join(parts))


def as_xml(*records):
    inner = "\n".join(map(as_element, records))
    return f'<collection xmlns="http://www.loc.gov/MARC21/slim">\n{inner}\n</collection>\n'


def as_binary(fields, leader=LEADER, encoding="utf-8"):
    """With the encoding latin-1, the texts may spell any bytes."""
    directory = body = b""
    for tag, *rest in fields:
        text = rest[0] + "".join(f"\x1f{code}{text}" for one in rest[1:] for code, text in one)
        data = text.encode(encoding) + b"\x1e"
        directory, body = (
            directory + b"%b%04d%05d" % (tag.encode(), len(data), len(body)),
            body + data,
        )
    base = 25 + len(directory)
    start = f"{base + len(body) + 1:05}{leader[5:12]}{base:05}{leader[17:]}".encode()
    return start + directory + b"\x1e" + body + b"\x1d"


def shown(parsed, *tags):
    """Fields of pymarc's record as `field` takes them, without the marks that are kbq's own."""
    return [
        f"{one.tag} {''.join(one.indicators).replace(' ', '_')} "
        + " ".join(f"${code}{text}" for code, text in one.subfields if code not in "78")
        for one in parsed.get_fields(*tags)
    ]


def written_back(library, *options):
    """The library's papers as a catalogue's records with their tags, by id."""
    papers = library.export(*options).values()
    library.write("catalogue.xml", as_xml(*(record(p["id"], p["title"]) for p in papers)))
    printed = library.run("export", "--format", "marcxml", "--into", "catalogue.xml", *options)
    records = pymarc.parse_xml_to_array(io.BytesIO(printed.stdout_bytes))
    return {tagged["001"].data: tagged for tagged in records}


_STAGING = r"""
use MARC::File::XML (BinaryEncoding => "utf8");
use MARC::File::USMARC;
use MARC::Record;
use JSON::PP;
my ($format, $path) = @ARGV;
my $file = ($format eq "marc" ? "MARC::File::USMARC" : "MARC::File::XML")->in($path);
my @records;
while (my $record = $file->next) {
    my $stored = $record->as_usmarc;
    utf8::encode($stored);
    push @records, [map {
        $_->is_control_field ? [$_->tag, $_->data]
            : [$_->tag, $_->indicator(1) . $_->indicator(2), [$_->subfields]]
    } MARC::Record->new_from_usmarc($stored)->fields];
}
print JSON::PP->new->ascii->encode(\@records);
"""


def has_kohas_libraries():
    command = "perl -MMARC::File::XML -MJSON::PP -e 1"
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def as_koha_stages(path, format):
    """Each record's fields once Koha's own libraries have stored it as ISO 2709 and read that."""
    staged = subprocess.run(["perl", "-e", _STAGING, format, path], capture_output=True, check=True)
    return json.loads(staged.stdout)


_LINT = r"""
use MARC::File::USMARC;
use MARC::Lint;
my ($file, $lint) = (MARC::File::USMARC->in($ARGV[0]), MARC::Lint->new);
binmode STDOUT, ":utf8";
while (my $record = $file->next) {
    $lint->check_record($record);
    print $record->field("001")->data, "\t$_\n" for $lint->warnings;
}
"""


def has_marc_lint():
    return subprocess.run("perl -MMARC::Lint -e 1", shell=True, capture_output=True).returncode == 0


def lint_warnings(path):
    """What MARC::Lint has against a file in ISO 2709, each after its record's 001."""
    checked = subprocess.run(["perl", "-e", _LINT, path], capture_output=True, check=True)
    return set(checked.stdout.decode().splitlines())


def item_id(number):
    return str(uuid.UUID(int=number, version=4))


def as_csv(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def as_items(*titled):
    """DSpace's export of items that have only an id and a title."""
    rows = ((number, "123/1", title) for number, title in titled)
    return as_csv(("id", "collection", "dc.title"), *rows)


def as_dspace_reads(text):
    """Each item's values by field, where no field is under authority control."""
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header[0] == "id"
    return {
        str(uuid.UUID(row[0])): {
            name: [one.partition("::")[0].strip() for one in cell.split("||") if one]
            for name, cell in zip(header[1:], row[1:], strict=True)
        }
        for row in rows
    }


def load(library, content, *options):
    library.run("ingest", library.write("ingested", content), "--no-labels", *options)
    library.run("classify", *options)


def counts(summary):
    return summary["changed"], summary["unchanged"], summary["not_found"]
