"""A library is run from a browser: files go in and out, and an admin needs no terminal."""

import gzip
import html
import io
import re
import zipfile
from contextlib import closing
from itertools import chain
from types import SimpleNamespace

import pymarc
import pytest
from playwright.sync_api import expect

from kbq.errors import NotFoundError
from kbq.http.options import MAX_UPLOAD_BYTES
from kbq.service import Service
from kbq.settings import Settings
from tests.support import corpus
from tests.support.browsing import sign_in
from tests.support.catalogues import (
    STARS,
    as_binary,
    as_csv,
    as_dspace_reads,
    as_xml,
    item_id,
    record,
    shown,
)
from tests.support.servers import eventually
from tests.support.serving import serving

NAMES = {"astro": "Astronomy", "bio": "Biology", "law": "Law"}


def as_marc(papers):
    def fields(paper):
        subjects = (f"650 _7 $a{NAMES[tag]} $2local" for tag in paper.get("categories", []))
        return record(paper["id"], paper["title"], f"520 __ $a{paper['abstract']}", *subjects)

    return b"".join(as_binary(fields(paper)) for paper in papers)


def choose(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label("File, of at most 100 MB").set_input_files(file)


def click(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def says(page, text):
    expect(page.get_by_role("main")).to_contain_text(text, timeout=240_000)
    assert "kbq " not in " ".join(page.locator("code").all_inner_texts())


def test_from_an_empty_library_to_a_tagged_marc_file_with_no_command_but_serve(embedded, visit):
    token = embedded.ask("users", "add", "chief", "--role", "admin")["token"]
    server = embedded.spawn("serve", "--port", 0)
    url = eventually(lambda: re.search(r"ready at (\S+)\n", server.log.read_text()))[1]
    page = visit(SimpleNamespace(url=url))
    sign_in(page, "/", token)
    click(page, "Load a scheme")
    choose(page, "subjects.csv", corpus.SCHEME.encode())
    page.get_by_label("Its name").fill("topics")
    click(page, "Load the scheme")
    says(page, "“topics” has 3 subjects")

    click(page, "Tag a file")
    new = corpus.papers(6, "new", labelled=False)
    choose(page, "catalogue.mrc", as_marc(corpus.papers(90, "old") + new))
    click(page, "Read the file")
    says(page, "As MARC. It comes back as the same records")
    says(page, "Subjects: Astronomy")
    click(page, "Add and tag the records")
    says(page, "Read 96 records: 96 added")

    click(page, "Report")
    click(page, "Train")
    says(page, "kbq has tagged 6 papers by itself")  # with no reload
    click(page, "Tag a file")
    click(page, "catalogue.mrc")
    click(page, "Write the tags into the records")
    says(page, "Changed 6 records, and left 90 alone")
    with page.expect_download() as download:
        click(page, "Download")
    assert download.value.suggested_filename == "catalogue-tagged.mrc"
    records = pymarc.MARCReader(download.value.path().read_bytes())
    assert {tagged["001"].data: shown(tagged, "650") for tagged in records} == {
        paper["id"]: [f"650 17 $a{name} $2local"]
        for paper, name in zip(new, [*NAMES.values()] * 2, strict=True)
    }


def test_an_admin_sees_what_a_target_makes_automatic_before_setting_it(ready, visit):
    def automatic():
        return len(ready.papers("--status", "automatic"))

    before = automatic()
    with serving(ready) as site:
        page = visit(site, "chief", "admin", at="/admin/target")
        expect(page.locator(".figure")).to_have_text(str(before))
        page.get_by_label("Try a target").fill("60")
        expect(page.locator("#trial h2")).to_have_text("At 60%")
        promised = int(page.locator(".figure").inner_text())
        assert (promised > before, automatic()) == (True, before)
        click(page, "Set the target to 60%")
        says(page, "The target is 60%")
        assert automatic() == promised


def test_a_rollback_that_is_sent_twice_goes_back_one_model(ready):
    for _ in range(2):
        ready.train("--method", "tfidf-svm", "--promote")
    with serving(ready) as site:
        admin = site.client("admin")
        assert "Roll back to model 2" in admin.get("/admin/model").text
        sent = [admin.post("/admin/model/roll-back", data={"active": 3}) for _ in range(2)]
        assert [answer.status_code for answer in sent] == [303, 409]
        assert [model.state for model in site.service.models.listing()][1] == "active"


def test_an_admin_tries_a_sync_runs_it_and_takes_it_back(ready):
    ready.run("connections", "add", "drop", "--kind", "folder", "--url", "drop", "--write")
    (ready.folder / "drop/in").mkdir(parents=True, exist_ok=True)
    ready.write("drop/in/new.mrc", as_marc(corpus.papers(3, "synced", labelled=False)))
    tagged_file = ready.folder / "drop/out/new.mrc"
    with serving(ready) as site:
        admin = site.client("admin")

        def sync(**form):
            assert admin.post("/admin/sync", data={"connection": "drop"} | form).status_code == 303
            job = site.service.jobs.wait(site.service.jobs.listing(limit=1)[0].job).job
            return job, admin.get("/admin/sync").text

        assert ("Would write 3 records" in sync(dry_run=True)[1], tagged_file.exists()) == (
            True,
            False,
        )
        job, page = sync()
        assert ("Wrote 3 records" in page, tagged_file.exists()) == (True, True)
        assert re.search(
            "(?s)Take back job.*Added: Astronomy", admin.get(f"/admin/sync/{job}").text
        )
        trial = sync(revert=job, dry_run=True)[1]
        assert ("Took back" in trial, f"took nothing of job {job} back" in trial) == (False, True)
        content = tagged_file.read_bytes()
        tagged_file.unlink()
        assert f"Nothing of job {job} was taken back" in sync(revert=job)[1]
        tagged_file.write_bytes(content)
        assert (f"Took back job {job}" in sync(revert=job)[1], tagged_file.exists()) == (
            True,
            False,
        )


def test_a_sync_withdraws_no_more_tags_than_the_admin_has_read_of(ready):
    ready.run("connections", "add", "drop", "--kind", "folder", "--url", "drop", "--write")
    export, tagged_file = (ready.folder / f"drop/{box}/all.mrc" for box in ("in", "out"))
    ready.write("drop/in/all.mrc", as_marc(corpus.papers(30, "synced", labelled=False)))
    ready.run("sync", "drop")
    records = [record.as_marc() for record in pymarc.MARCReader(tagged_file.read_bytes())]
    tagged_file.unlink()
    ready.run("models", "precision", 0.999)
    with serving(ready) as site:
        admin = site.client("admin")

        def case_after(**form):
            admin.post("/admin/sync", data={"connection": "drop"} | form)
            site.service.jobs.wait(site.service.jobs.listing(limit=1)[0].job)
            found = re.search('name="agreed" value="(.*?)"', admin.get("/admin/sync").text)
            return found and html.unescape(found[1])

        export.write_bytes(b"".join(records[:-2]))
        smaller = case_after()
        export.write_bytes(b"".join(records))
        larger = case_after(agreed=smaller)
        assert f"from {len(records) - 2} of" in smaller
        assert (f"from {len(records)} of" in larger, tagged_file.exists()) == (True, False)
        assert (case_after(agreed=larger), tagged_file.exists()) == (None, True)


def test_an_admin_has_the_catalogue_checked_and_reviews_the_doubts(ready):
    (misfiled,) = corpus.papers(1, "misfiled")
    ready.ingest([misfiled | {"categories": ["law"]}])
    with serving(ready) as site:
        admin = site.client("admin")
        admin.post("/jobs", data={"kind": "doubts"})
        site.service.jobs.wait(site.service.jobs.listing(limit=1)[0].job)
        address = re.search('href="([^"]*)">Review them', admin.get("/jobs").text)[1]
        assert 'name="paper" value="misfiled-00000"' in admin.get(html.unescape(address)).text


def test_only_an_admin_who_has_read_the_case_withdraws_tags_in_bulk(ready):
    with closing(Service(Settings.from_environment(ready.environment))) as service:
        _, content = tagged(
            service.uploads, "a.mrc", as_marc(corpus.papers(60, "a", labelled=False))
        )
        again = service.uploads.add("b.mrc", io.BytesIO(content), sent_by="desk").upload
        service.uploads.tag(again)
    ready.run("models", "precision", 0.999)
    with serving(ready) as site:
        reviewer, admin = site.client("reviewer", "desk"), site.client("admin")
        write = f"/files/{again}/write"
        case = html.unescape(re.search('name="agreed" value="(.*?)"', admin.post(write).text)[1])
        assert reviewer.post(write, data={"agreed": case}).status_code == 409
        assert reviewer.get(f"/files/{again}/tagged").status_code == 404
        admin.post(write, data={"agreed": case})
        withdrawn = reviewer.get(f"/files/{again}/tagged").content
        assert [shown(cleared, "650") for cleared in pymarc.MARCReader(withdrawn)] == [
            []
        ] * content.count(b"urn:kbq")


def test_an_admin_manages_users_but_cannot_lock_themselves_out(desk):
    admin = desk.client("admin", "keeper")

    def client_of(answer):
        assert answer.headers["Cache-Control"] == "no-store"
        return desk.client(Authorization="Bearer " + re.search(r"kbq_\w{48}", answer.text)[0])

    first = client_of(admin.post("/admin/users", data={"name": "Åsa <b>", "role": "reader"}))
    assert first.get("/files").status_code == 403
    admin.post("/admin/users/role", data={"name": "Åsa <b>", "role": "reviewer"})
    assert first.get("/files").status_code == 200
    second = client_of(admin.post("/admin/users/token", data={"name": "Åsa <b>"}))
    assert [client.get("/api/jobs").status_code for client in (first, second)] == [401, 200]
    assert "Åsa &lt;b&gt;" in admin.get("/admin/users").text
    admin.post("/admin/users/remove", data={"name": "Åsa <b>"})
    assert second.get("/api/jobs").status_code == 401
    for action in ("remove", "role"):
        refused = admin.post(f"/admin/users/{action}", data={"name": "KEEPER", "role": "reader"})
        assert refused.status_code == 409


def test_the_wrong_scheme_file_is_loaded_only_once_its_loss_is_agreed_to(ready):
    with serving(ready) as site:
        admin, files = site.client("admin"), {"file": ("maps.csv", b"id,name\nx,Maps\n")}
        refused = admin.post("/admin/schemes", data={"name": "default"}, files=files)
        assert (refused.status_code, len(site.service.categories.listing())) == (400, 3)
        loss = html.unescape(re.search('name="agreed" value="(.*?)"', refused.text)[1])
        admin.post("/admin/schemes", data={"name": "default", "agreed": loss}, files=files)
        assert [category.id for category in site.service.categories.listing()] == ["x"]


def test_a_file_that_cannot_be_used_is_refused_by_its_own_name_and_nothing_is_kept(desk):
    client = desk.client("reviewer", "sender")
    for name, content in (("../../empty.csv", b""), ("C:\\x\\notes.csv", b"colour\nred\n")):
        answer = client.post("/files", files={"file": (name, content)})
        said = re.search('role="alert">(.*)', answer.text)[1]
        assert (answer.status_code, re.match(r"\w+\.csv", said)[0]) == (400, name[-9:])
        assert "`" not in said
    assert client.post("/files", data={"file": "/etc/hostname"}).status_code == 400
    megabytes = (bytes(1_000_000) for _ in range(MAX_UPLOAD_BYTES // 1_000_000 + 1))
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.mrc"\r\n\r\n'
    as_form = {"Content-Type": "multipart/form-data; boundary=b"}
    answer = client.post("/files", content=chain([start], megabytes), headers=as_form)
    assert (answer.status_code, "at most 100 MB" in answer.text) == (413, True)
    assert "sender" not in [upload.sent_by for upload in desk.service.uploads.listing()]


def test_a_file_is_open_to_its_sender_and_the_admins_only(desk):
    sender = desk.client("reviewer", "owner")
    address = sender.post("/files", files={"file": ("mine.csv", b"title\nStars\n")}).headers
    clients = (sender, desk.client("admin", "keeper"), desk.client("reviewer", "another"))
    assert [client.get(address["Location"]).status_code for client in clients] == [200, 200, 403]
    assert ["mine.csv" in client.get("/files").text for client in clients] == [True, True, False]


@pytest.fixture
def uploads(library):
    library.fill().train("--method", "tfidf-svm", "--precision", 0.5)
    with closing(Service(Settings.from_environment(library.environment))) as service:
        yield service.uploads


def tagged(uploads, name, content, **options):
    number = uploads.add(name, io.BytesIO(content), sent_by="desk").upload
    uploads.tag(number)
    uploads.write_tags(number, **options)
    made, pieces = uploads.tagged_file(number)
    return made, b"".join(pieces)


def test_each_kind_of_export_comes_back_in_its_own_form_and_is_kept_for_a_day(library, uploads):
    abstract = corpus.TOPICS["astro"]
    marcxml = as_xml(record(1, STARS, f"520 __ $a{abstract}")).encode()
    name, content = tagged(uploads, "koha.xml.gz", gzip.compress(marcxml))
    assert (name, b">Astronomy<" in content) == ("koha-tagged.xml", True)

    header = ["id", "collection", "dc.title", "dc.description.abstract"]
    items = as_csv(header, [item_id(1), "123/4", "On planets", abstract]).encode()
    name, content = tagged(uploads, "items.csv", items)
    written = {item_id(1): {"dc.subject.classification": ["Astronomy"]}}
    assert (name, as_dspace_reads(content.decode("utf-8-sig"))) == ("items-tagged.csv", written)

    library.load_scheme(corpus.SCHEME, "--scheme", "a/b")
    library.train("--method", "tfidf-svm", "--scheme", "a/b")
    name, content = tagged(uploads, "list.ris", f"TY  - JOUR\nTI  - {abstract}\nER  - \n".encode())
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        tables = [archive.read(member).decode().splitlines() for member in archive.namelist()]
    assert [(len(rows), ",Astronomy," in rows[1]) for rows in tables] == [(2, True), (2, True)]

    library.run("papers", "delete", "1", "--yes")
    assert [upload.name for upload in uploads.listing()] == ["list.ris", "items.csv"]
    library.sql("UPDATE uploads SET sent_at = '2020-01-01 00:00:00'")
    with pytest.raises(NotFoundError, match="fresh export"):
        uploads.write_tags(2)
    assert library.ask("prune")["staged_files"] == 2
    assert library.sql("SELECT count(*) FROM blobs") == [(2,)]  # the models
