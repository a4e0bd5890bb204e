"""Sets up an empty InvenioRDM and serves its REST API. InvenioRDM's own Python runs this file.

Its arguments are the port, and the file that gets a user's token once all is ready.
"""

import sys
from pathlib import Path

from invenio_access.permissions import system_identity
from invenio_app.factory import create_api
from invenio_db import db
from invenio_files_rest.models import Location
from invenio_oauth2server.models import Token
from invenio_records_resources.proxies import current_service_registry
from invenio_search import current_search
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server

TERMS = {
    ("resourcetypes", "rsrct"): (
        "publication-article",
        {"type": "publication", "subtype": "publication-article"},
    ),
    ("languages", "lng"): ("eng", {"alpha_2": "en"}),
    ("licenses", "lic"): ("cc-by-4.0", {}),
    ("removalreasons", "rem"): ("spam", {}),
}


def add_vocabularies() -> None:
    vocabularies = current_service_registry.get("vocabularies")
    for (name, kind), (term, properties) in TERMS.items():
        vocabularies.create_type(system_identity, name, kind)
        entry = {"id": term, "type": name, "title": {"en": term}, "props": properties}
        vocabularies.create(system_identity, entry | {"tags": ["depositable", "linkable"]})
    parent = {"id": "publication", "type": "resourcetypes", "title": {"en": "Publication"}}
    vocabularies.create(system_identity, parent | {"props": {"type": "publication"}})
    subjects = current_service_registry.get("subjects")
    subjects.create_scheme(system_identity, "LCSH")
    for name in sys.argv[3:]:
        subjects.create(system_identity, {"id": f"lcsh:{name}", "scheme": "LCSH", "subject": name})


def add_user(app) -> str:
    users = app.extensions["security"].datastore
    user = users.create_user(email="kbq@example.org", active=True, confirmed_at=db.func.now())
    db.session.commit()
    token = Token.create_personal("kbq", user.id)
    db.session.commit()
    return token.access_token


def main() -> None:
    port, token_file = int(sys.argv[1]), Path(sys.argv[2])
    app = create_api()
    with app.app_context():
        db.create_all()
        list(current_search.put_templates())
        list(current_search.create())
        db.session.add(Location(name="files", uri=str(token_file.parent), default=True))
        db.session.commit()
        add_vocabularies()
        token = add_user(app)
    server = make_server("127.0.0.1", port, DispatcherMiddleware(app, {"/api": app}), threaded=True)
    token_file.write_text(token)
    server.serve_forever()


if __name__ == "__main__":
    main()
