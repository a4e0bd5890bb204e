"""Stand-ins for the APIs of Koha, DSpace and InvenioRDM, over the simulated catalogues.

They follow those systems' source code, with what makes a write there unsafe.
"""

import json
import re
import secrets
import threading
from copy import deepcopy
from datetime import datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pymarc

from tests.support import simulated_catalogue

SECRET = "s3cr&t-of-the-catalogue"
HANG_UP = (0, None)
MARCXML = "application/marcxml+xml"


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class StandIn:
    """`before` sees each request, and `after` each that has been carried out.

    Either may return a reply in place of the system's, as its status, body and any headers.
    """

    def __init__(self, catalogue=None):
        self.catalogue = catalogue or self.system()
        self.requests, self.written = [], []  # the second has records' numbers
        self.former = {}  # each record before its first write
        self.locked = set()
        self.token_uses = 1_000_000  # after which one expires
        self.before = self.after = lambda _: None
        self._tokens, self._lock = {}, threading.Lock()

    def __enter__(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

            def answer(self):
                url, body = (
                    urlsplit(self.path),
                    self.rfile.read(int(self.headers["Content-Length"] or 0)),
                )
                request = Request(
                    self.command, url.path, dict(parse_qsl(url.query)), self.headers, body
                )
                status, content, *headers = stand_in.answer(request)
                self.close_connection = not status
                if status:
                    content = (
                        content if isinstance(content, bytes) else json.dumps(content).encode()
                    )
                    self.send_response_only(status)
                    date = format_datetime(stand_in.catalogue.now, usegmt=True)
                    for header in {
                        "Date": date,
                        "Content-Length": len(content),
                        **dict(*headers),
                    }.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that is killed hangs up
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.socket.close()

    def connect(self, library, *options, name="main"):
        library.environment |= {
            f"KBQ_{name.upper()}_{key}": value for key, value in self.secrets.items()
        }
        address = ("--kind", self.kind, "--url", self.url, "--rate", 10_000)
        library.run("connections", "add", name, *address, *options)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if reply := self.before(request):
                return reply
            path = request.path.removeprefix(self.api)
            reply = self.route(request, path) if path != request.path else (404, b"<html>")
            return self.after(request) or reply

    def is_write(self, request):
        """Whether this is the request that changes a record."""
        return request.method in ("PUT", "PATCH")

    def save(self, number, record):
        self.former.setdefault(number, deepcopy(self.catalogue.records[number]))
        self.catalogue.store(number, record)
        self.written.append(number)

    def new_token(self):
        self._tokens[token := secrets.token_hex(16)] = 0
        return token

    def is_signed_in(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self._tokens:
            return False
        self._tokens[token] += 1
        return self._tokens[token] <= self.token_uses

    def saved_since(self, moment):
        start = moment and datetime.fromisoformat(moment)
        return [
            n for n in self.catalogue.records if not start or self.catalogue.saved_at[n] >= start
        ]


class KohaServer(StandIn):
    """A PUT replaces the whole record, whatever has happened to it since it was read."""

    kind, api, system = "koha", "/api/v1", simulated_catalogue.Koha
    secrets = {"CLIENT_ID": "kbq-client", "CLIENT_SECRET": SECRET}  # noqa: RUF012

    def __init__(self, catalogue=None):
        super().__init__(catalogue)
        self.is_old = False  # it cannot filter by the MARC record's timestamp, or list deletions
        self.protected = ()  # the tags that its overlay rules keep as they are
        self.damaged = set()

    def number_in(self, request):
        found = re.search(r"/biblios/(\d+)$", request.path)
        return found and f"b{found[1]}"

    def route(self, request, path):
        if path == "/oauth/token":
            form = dict(parse_qsl(request.body.decode()))
            if [form["client_id"], form["client_secret"]] != list(self.secrets.values()):
                return 403, {"error": "unauthorized_client"}
            return 200, {"access_token": self.new_token(), "expires_in": 3600}
        if not self.is_signed_in(request):
            return 401, {"error": "Authentication failure."}
        if path == "/biblios":
            return self._list(request)
        if path == "/deleted/biblios" and not self.is_old:
            gone = [
                number for number in self.catalogue.saved_at if number not in self.catalogue.records
            ]
            return 200, [{"biblio_id": int(number[1:])} for number in self._page(gone, request)]
        if (number := self.number_in(request)) not in self.catalogue.records:
            return 404, {"error": "Bibliographic record not found"}
        if request.method == "GET":
            record = pymarc.record_to_xml(self.catalogue.records[number], namespace=True)
            return 200, record.replace(b"<datafield", b"\n  <datafield")
        if number in self.locked:
            return 403, {"error": "You do not have permission to edit a locked record"}
        assert request.headers["Content-Type"] == MARCXML
        (record,) = pymarc.parse_xml_to_array(BytesIO(request.body))
        for tag in self.protected:
            record.remove_fields(tag)
            record.add_ordered_field(*self.catalogue.records[number].get_fields(tag))
        for heading in record.get_fields("650"):
            if "9" not in heading and "8" in heading:  # Koha links it to its authority record
                heading.add_subfield("9", "17")
        self.save(number, record)
        return 200, {"id": int(number[1:])}

    def _list(self, request):
        """It tells no total."""
        query = json.loads(request.query.get("q", "{}"))
        numbers = self._page(
            self.saved_since(query.get("metadata.timestamp", {}).get(">=")), request
        )
        if request.headers["Accept"] != MARCXML:
            return 200, [{"biblio_id": int(number[1:])} for number in numbers]
        if (query and self.is_old) or self.damaged.intersection(numbers):
            return 500, {"error": "Something went wrong, check Koha logs for details."}
        records = (pymarc.record_to_xml(self.catalogue.records[number]) for number in numbers)
        return (
            200,
            b'<collection xmlns="http://www.loc.gov/MARC21/slim">%b</collection>'
            % b"\n".join(records),
        )

    def _page(self, numbers, request):
        page, size = int(request.query.get("_page", 1)), int(request.query.get("_per_page", 20))
        return numbers[(page - 1) * size : page * size]


class DSpaceServer(StandIn):
    """A PATCH adds a value again if it is repeated, and removes whatever stands at a place."""

    kind, api, system = "dspace", "/server/api", simulated_catalogue.DSpace
    secrets = {"USER": "kbq@example.org", "PASSWORD": SECRET}  # noqa: RUF012

    def __init__(self, catalogue=None):
        super().__init__(catalogue)
        self.restricted = set()

    def number_in(self, request):
        return request.path.partition("/core/items/")[2]

    def route(self, request, path):
        if path == "/security/csrf":
            return 204, b"", self._new_csrf_token()
        sent = request.headers.get("X-XSRF-TOKEN")
        if request.method != "GET" and request.headers["Cookie"] != f"DSPACE-XSRF-COOKIE={sent}":
            return 403, {"message": "Access is denied. Invalid CSRF token."}, self._new_csrf_token()
        if path == "/authn/login":
            form = dict(parse_qsl(request.body.decode()))
            if [form["user"], form["password"]] != list(self.secrets.values()):
                return 401, {"message": "Authentication failed!"}
            bearer = {"Authorization": f"Bearer {self.new_token()}"}
            return 200, b"", bearer | self._new_csrf_token()
        # A token that has expired makes a request an anonymous one.
        hidden = () if (is_known := self.is_signed_in(request)) else self.restricted
        if path == "/authn/status":
            return 200, {"okay": True, "authenticated": is_known}
        if path == "/discover/search/objects":
            return self._search(request.query, hidden)
        if (number := self.number_in(request)) not in self.catalogue.records:
            return 404, {"message": "Not found"}
        if number in hidden or (request.method == "PATCH" and not is_known):
            return 401, {"message": "Authentication is required"}
        if request.method == "PATCH" and number in self.locked:
            return 403, {"message": "Access is denied"}
        if request.method == "PATCH":
            item = deepcopy(self.catalogue.records[number])
            for operation in json.loads(request.body):
                field, place = operation["path"].removeprefix("/metadata/").split("/")
                if (operation["op"], place) == ("add", "-"):
                    item.setdefault(field, []).append(operation["value"]["value"])
                elif operation["op"] == "remove" and int(place) < len(item.get(field, ())):
                    del item[field][int(place)]
                else:
                    return 422, {"message": "Unprocessable or invalid entity"}
            self.save(number, item)
        return 200, self._item(number)

    def _new_csrf_token(self):
        token = secrets.token_hex(8)
        return {
            "DSPACE-XSRF-TOKEN": token,
            "Set-Cookie": f"DSPACE-XSRF-COOKIE={token}; Path=/server",
        }

    def _search(self, query, hidden):
        since = (
            re.fullmatch(r"lastModified:\[(\S+Z) TO \*\]", query["query"])[1]
            if "query" in query
            else ""
        )
        numbers = [number for number in self.saved_since(since) if number not in hidden]
        page, size = int(query["page"]), min(int(query["size"]), 100)
        hits = [
            {"_embedded": {"indexableObject": self._item(number)}}
            for number in numbers[page * size : (page + 1) * size]
        ]
        found = {"_embedded": {"objects": hits}, "page": {"totalElements": len(numbers)}}
        return 200, {"_embedded": {"searchResult": found}}

    def _item(self, number):
        metadata = {
            field: [
                {
                    "value": text,
                    "language": None,
                    "authority": None,
                    "confidence": -1,
                    "place": place,
                }
                for place, text in enumerate(values)
            ]
            for field, values in self.catalogue.records[number].items()
            if values and "." in field
        }
        saved_at = self.catalogue.saved_at[number].isoformat()
        return {"uuid": number, "metadata": metadata, "withdrawn": False, "lastModified": saved_at}


class InvenioServer(StandIn):
    """A record is changed through its one draft, which anybody who may edit it can publish."""

    kind, api, system = "invenio", "/api", simulated_catalogue.Invenio
    secrets = {"TOKEN": SECRET}  # noqa: RUF012

    def __init__(self, catalogue=None):
        super().__init__(catalogue)
        self.drafts = {}

    def number_in(self, request):
        return request.path.partition("/api/records/")[2].partition("/")[0]

    def is_write(self, request):
        return request.path.endswith("/publish")

    def route(self, request, path):
        if request.headers["Authorization"] != f"Bearer {self.secrets['TOKEN']}":
            return 403, {"message": "Permission denied."}
        if path in ("/records", "/user/records"):
            return self._search(request.query)
        if (number := self.number_in(request)) not in self.catalogue.records:
            return 410, {"message": "The record has been deleted."}
        if "/draft" not in path:
            return 200, self.record(number)
        if number in self.locked:
            return 403, {"message": "Permission denied."}
        if request.method == "POST" and path.endswith("/draft"):
            self.catalogue.store(number, self.catalogue.records[number])  # which is `updated` too
            return 201, self.drafts.setdefault(number, self.record(number) | {"revision_id": 1})
        if (draft := self.drafts.get(number)) is None:
            return 404, {"message": "Not found."}
        if request.headers.get("If-Match", str(draft["revision_id"])) != str(draft["revision_id"]):
            return 412, {"message": "The record has been changed."}
        if request.method == "PUT":
            metadata = json.loads(request.body)["metadata"]
            draft |= {"metadata": metadata, "revision_id": draft["revision_id"] + 1}
        elif request.method != "GET":
            del self.drafts[number]
        if not self.is_write(request):
            return 200, draft
        subjects = draft["metadata"].get("subjects", ())
        edited = {
            "dc.title": [draft["metadata"]["title"]],
            "terms": [subject["subject"] for subject in subjects if "id" in subject],
            "keywords": [subject["subject"] for subject in subjects if "id" not in subject],
        }
        self.save(number, self.catalogue.records[number] | edited)
        return 202, self.record(number)

    def record(self, number):
        item = self.catalogue.records[number]
        terms = [
            {"id": f"lcsh:{text}", "scheme": "LCSH", "subject": text}
            for text in item.get("terms", ())
        ]
        metadata = {
            "title": item["dc.title"][0],
            "description": item["dc.description.abstract"][0],
            "publication_date": item["dc.date.issued"][0],
            "languages": [{"id": "eng"}],
            "subjects": [*terms, *({"subject": text} for text in item.get("keywords", ()))],
        }
        return {
            "id": number,
            "parent": {"id": number},
            "created": "2020-01-01T00:00:00+00:00",
            "updated": self.catalogue.saved_at[number].isoformat(),
            "metadata": metadata,
            "versions": {"is_latest": True, "is_latest_draft": True},
        }

    def _search(self, query):
        since = re.search(r'updated:\["(.*?)"', query.get("q", ""))
        numbers = [] if "parent.id" in query.get("q", "") else self.saved_since(since and since[1])
        page, size = int(query.get("page", 1)), int(query["size"])
        hits = list(map(self.record, numbers[(page - 1) * size : page * size]))
        return 200, {"hits": {"hits": hits, "total": len(numbers)}}
