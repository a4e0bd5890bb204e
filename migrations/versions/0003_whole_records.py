"""Whole records and headings, who gave each subject, and what went into a catalogue."""

import hashlib
import json
import re
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

from kbq.text import clean

revision = "0003"
down_revision = "0002"

_PAGE = 5000
_TAG_FIELD = "dc.subject.classification"
_SUBDIVISION = re.compile(r"(?:(?<=[^\s-])|(?<=\d-)) ?-- ?(?=[^\s-])")
_TEXTS = ("title", "abstract", "keywords", "authors", "source", "versions", "full_text")
_papers = sa.table(
    "papers",
    *map(sa.column, ("id", "content_hash", "characters", "added_by", "revised_by", "deleted")),
    *map(sa.column, ("origin", "subjects", *_TEXTS)),
)
_models = sa.table(
    "models",
    *map(sa.column, ("id", "scheme_id", "state")),
    *(sa.column(name, sa.JSON) for name in ("data", "target")),
)


def upgrade() -> None:
    _move_targets()
    _name_encoders()
    _add_publishers()
    _add_whole_headings()
    _add_search_texts()
    _add_written_tags()
    _add_doubts()
    _add_uploads()
    _add_imported_models()
    _add_connections()
    _name_fields(with_headings_as_text=_name_givers())
    _clean_collection_names()


def _move_targets() -> None:
    op.add_column("schemes", sa.Column("precision", sa.Float(), server_default="0.8"))
    op.add_column("schemes", sa.Column("recall", sa.Float()))
    schemes = sa.table("schemes", *map(sa.column, ("id", "precision", "recall")))
    for model in op.get_bind().execute(_models.select().where(_models.c.state == "active")).all():
        if model.target:
            wanted = {key: model.target.get(key) for key in ("precision", "recall")}
            op.execute(schemes.update().where(schemes.c.id == model.scheme_id).values(wanted))


def _name_encoders() -> None:
    op.add_column("encoders", sa.Column("name", sa.Text(), nullable=False, server_default=""))
    op.add_column("encoders", sa.Column("series", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE encoders SET name = kind, series = id")


def _add_publishers() -> None:
    op.add_column("papers", sa.Column("publisher", sa.Text(), nullable=False, server_default=""))


def _add_whole_headings() -> None:
    for table, name in (("schemes", "subdivisions"), ("categories", "derived")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for table, name in (("schemes", "practice"), ("labels", "runs"), ("decisions", "codes")):
        op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.add_column("decisions", sa.Column("subjects", sa.Text(), nullable=False, server_default=""))
    op.add_column("schemes", sa.Column("digits", sa.Integer()))
    texts = (sa.Column(name, sa.Text(), nullable=False) for name in ("text", "code", "last_code"))
    uses = sa.Column("uses", sa.Integer(), nullable=False)
    _add_table_of_scheme("subdivisions", sa.Column("key", sa.Text()), *texts, uses)
    form = sa.Column("form", sa.Text(), nullable=False)
    _add_table_of_scheme("heading_forms", sa.Column("category_id", sa.Integer()), form)


def _add_table_of_scheme(name: str, key: sa.Column[Any], *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("scheme_id", sa.Integer(), nullable=False),
        key,
        *columns,
        sa.PrimaryKeyConstraint("scheme_id", key.name, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(
            ["scheme_id"], ["schemes.id"], name=f"fk_{name}_scheme_id", ondelete="CASCADE"
        ),
        sqlite_with_rowid=False,
    )


def _add_search_texts() -> None:
    op.create_table(
        "search_texts",
        sa.Column("paper_id", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["paper_id"], ["papers.id"], name=op.f("fk_search_texts_paper_id")),
        sa.PrimaryKeyConstraint("paper_id", name=op.f("pk_search_texts")),
    )


def _add_written_tags() -> None:
    def create(name: str, keys: dict[str, Any], others: dict[str, Any], *more: Any) -> None:
        keys = {"scheme_id": sa.Integer(), "paper_id": sa.Integer(), **keys}
        op.create_table(
            name,
            *(sa.Column(column, kind, nullable=False) for column, kind in (keys | others).items()),
            *more,
            *(
                sa.ForeignKeyConstraint(
                    [f"{noun}_id"], [f"{noun}s.id"], name=op.f(f"fk_{name}_{noun}_id")
                )
                for noun in ("scheme", "paper")
            ),
            sa.PrimaryKeyConstraint(*keys, name=op.f(f"pk_{name}")),
            sqlite_with_rowid=False,
        )

    create("catalogued_papers", {}, {})
    create("exported_tags", {"changed_at": sa.BigInteger()}, {"tags": sa.Text()})
    create(
        "written_tags",
        {"catalogue": sa.Text(), "category": sa.Text()},
        {
            "field": sa.Text(),
            "fate": sa.Text(),
            "output": sa.Integer(),
            "revision": sa.Text(),
            "arrived": sa.Boolean(),
            "same_revision": sa.Boolean(),
            "after_decision": sa.Integer(),
        },
        sa.Column("was_marked", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.create_index(op.f("ix_written_tags_output"), "written_tags", ["output"])
    corrected = sa.text("fate IN ('removed', 'missing')")
    op.create_index(
        "ix_written_tags_corrected",
        "written_tags",
        ["scheme_id", "paper_id"],
        sqlite_where=corrected,
        postgresql_where=corrected,
    )
    op.create_table(
        "written_files",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_written_files")),
    )
    _presume_exported()


def _presume_exported() -> None:
    """Nothing says which tags have left the library, so any of them may come back."""
    keys = ("scheme_id", "paper_id", "changed_at")
    states = sa.table("tag_states", *map(sa.column, (*keys, "status", "tags", "withdrawn")))
    exported = sa.table("exported_tags", *map(sa.column, (*keys, "tags")))
    released = states.c.status.in_(("automatic", "confirmed"))
    present = sa.select(*(states.c[name] for name in (*keys, "tags"))).where(released)
    op.execute(exported.insert().from_select([*keys, "tags"], present))
    former = [
        {
            "scheme_id": state.scheme_id,
            "paper_id": state.paper_id,
            "changed_at": 0,
            "tags": "\n".join(json.loads(state.withdrawn)),
        }
        for state in op.get_bind().execute(states.select().where(states.c.withdrawn != ""))
    ]
    op.bulk_insert(exported, former)


def _add_doubts() -> None:
    op.create_table(
        "doubt_searches",
        sa.Column("scheme_id", sa.Integer(), sa.ForeignKey("schemes.id"), primary_key=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("last_decision", sa.Integer(), nullable=False),
    )
    op.create_table(
        "doubts",
        sa.Column("scheme_id", sa.Integer(), sa.ForeignKey("schemes.id"), primary_key=True),
        sa.Column("paper_id", sa.Integer(), sa.ForeignKey("papers.id"), primary_key=True),
        sa.Column("scheme_version", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.BigInteger(), nullable=False),
        sa.Column("subjects", sa.Text(), nullable=False),
        sa.Column("chance", sa.Float(), nullable=False),
        sa.Column("wrong", sa.JSON(), nullable=False),
        sa.Column("missing", sa.JSON(), nullable=False),
        sa.Column("alternatives", sa.JSON(), nullable=False),
    )


def _add_uploads() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sent_by", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("blob_id", sa.Integer(), nullable=False),
        sa.Column("encoding", sa.Text()),
        sa.Column("preview", sa.JSON(), nullable=False),
        sa.Column("collection", sa.Text()),
        sa.Column("jobs", sa.JSON(), nullable=False),
        sa.Column("tagged_blob_id", sa.Integer()),
        sa.Column("tagged", sa.JSON()),
        *(
            sa.ForeignKeyConstraint([column], ["blobs.id"], name=op.f(f"fk_uploads_{column}"))
            for column in ("blob_id", "tagged_blob_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
        sqlite_autoincrement=True,
    )


def _add_imported_models() -> None:
    def of_model(table: str) -> sa.ForeignKeyConstraint:
        name = op.f(f"fk_{table}_model_id")
        return sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=name, ondelete="CASCADE")

    op.create_table(
        "learnt_texts",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("hash", sa.BigInteger(), nullable=False),
        of_model("learnt_texts"),
        sa.PrimaryKeyConstraint("model_id", "hash", name=op.f("pk_learnt_texts")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "examined_papers",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("paper_id", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.BigInteger(), nullable=False),
        of_model("examined_papers"),
        sa.ForeignKeyConstraint(
            ["paper_id"], ["papers.id"], name=op.f("fk_examined_papers_paper_id")
        ),
        sa.PrimaryKeyConstraint("model_id", "paper_id", name=op.f("pk_examined_papers")),
        sqlite_with_rowid=False,
    )


def _add_connections() -> None:
    def required(**kinds: sa.types.TypeEngine[Any]) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]

    def refers(table: str, column: str, ondelete: str | None = None) -> sa.ForeignKeyConstraint:
        name, target = op.f(f"fk_{table}_{column}"), f"{column.removesuffix('_id')}s.id"
        return sa.ForeignKeyConstraint([column], [target], name, ondelete=ondelete)

    number, text, moment = sa.Integer(), sa.Text(), sa.DateTime(timezone=True)
    op.create_table(
        "connections",
        *required(id=number, name=text, kind=text, url=text, writes=sa.Boolean(), rate=sa.Float()),
        sa.Column("listed_at", moment),
        sa.Column("all_listed_at", moment),
        *required(uncopied=number),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_connections")),
        sa.UniqueConstraint("name", name=op.f("uq_connections_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "record_copies",
        *required(connection_id=number, key=text),
        sa.Column("paper_id", number),
        *required(content=sa.LargeBinary(), listed_by=number, skipped_by=number),
        sa.Column("settled_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("connection_id", "key", name=op.f("pk_record_copies")),
        refers("record_copies", "connection_id", "CASCADE"),
        refers("record_copies", "paper_id"),
    )
    op.create_table(
        "journal",
        *required(job_id=number, key=text, connection_id=number),
        sa.Column("paper_id", number),
        *required(outcome=text, cause=text, change=sa.JSON()),
        *required(old_content=sa.LargeBinary(), new_content=sa.LargeBinary()),
        sa.PrimaryKeyConstraint("job_id", "key", name=op.f("pk_journal")),
        refers("journal", "job_id", "CASCADE"),
        refers("journal", "connection_id", "CASCADE"),
        refers("journal", "paper_id"),
    )
    for table, *columns in (
        ("record_copies", "paper_id"),
        ("journal", "connection_id", "outcome"),
        ("journal", "paper_id"),
    ):
        op.create_index(op.f("_".join(("ix", table, *columns))), table, columns)


def _name_givers() -> set[int]:
    """Returns the papers whose text held headings."""
    connection, leaking, last = op.get_bind(), set[int](), 0
    some = (_papers.c.subjects != "") | (_papers.c.keywords != "") | (_papers.c.origin != "")
    query = _papers.select().where(some).order_by(_papers.c.id).limit(_PAGE)
    while page := connection.execute(query.where(_papers.c.id > last)).all():
        revised, last = list(map(_revised, page)), page[-1].id
        pairs = zip(page, revised, strict=True)
        leaking.update(old.id for old, new in pairs if new["content_hash"] != old.content_hash)
        connection.execute(_papers.update().where(_papers.c.id == sa.bindparam("row")), revised)
    return leaking


def _revised(paper: Any) -> dict[str, Any]:
    origin, keywords = json.loads(paper.origin or "{}"), _lines(paper.keywords)
    subjects = _subjects(_lines(paper.subjects), keywords, origin)
    given = {subject[0]: subject[1] for subject in subjects}
    authors = {subject[0] for subject in subjects if subject[1] == "author"}
    # MARC's keywords were its 653 and its 650, and are in no list if its subjects were not kept.
    free = [
        word for word in keywords if word in authors or ("marc" not in origin and word not in given)
    ]
    subjects += [
        [word, "unknown", _source(origin)] for word in keywords if word not in {*given, *free}
    ]
    at_first = origin.pop("at_first", None)
    if cells := origin.get("dspace"):
        origin["dspace"] = next((cell for key, cell in cells.items() if key.lower() == "id"), "")
        values = (cells.get(_TAG_FIELD, "") if at_first is None else at_first).split("||")
        plain = (re.sub(r"::[^:]+::-?\d+$", "", value).strip() for value in values)
        subjects += [[value, "unknown", "dspace", _TAG_FIELD] for value in plain if value]
    origin = _without_unread_keys(origin)
    values = {
        "row": paper.id,
        "subjects": json.dumps(subjects, ensure_ascii=False) if subjects else "",
        "keywords": "\n".join(free),
        "origin": json.dumps(origin, sort_keys=True, ensure_ascii=False) if origin else "",
        **{name: getattr(paper, name) for name in ("content_hash", "characters", "revised_by")},
    }
    headings = (text for text, giver, *_ in subjects if giver == "cataloguer")
    taken = {_key(part) for heading in headings for part in _SUBDIVISION.split(heading)}
    read = [word for word in free if _key(word) not in taken and not _SUBDIVISION.search(word)]
    if read == keywords or paper.deleted:
        return values
    further = filter(None, (paper.versions, paper.full_text))
    content = "\n".join((paper.title, paper.abstract, "\n".join(read), *further))
    digest = hashlib.blake2b(content.encode(), digest_size=8).digest()
    return values | {
        "content_hash": int.from_bytes(digest, signed=True),
        "characters": len(content),
        "revised_by": paper.revised_by or paper.added_by,
    }


def _subjects(lines: list[str], keywords: list[str], origin: dict[str, Any]) -> list[list[Any]]:
    """A line had a text, and after tabs perhaps its MARC field, vocabulary and only schemes."""
    subjects: list[list[Any]] = []
    main_headings = set()
    for line in lines:
        text, field, vocabulary, schemes = [*line.split("\t"), "", "", ""][:4]
        main, *subdivisions = _SUBDIVISION.split(text)
        if (text, field, vocabulary, schemes) in main_headings:
            continue  # it stood again after its subdivided form
        if subdivisions:
            main_headings.add((main, field, vocabulary, schemes))
        is_keyword = text in keywords and not subdivisions and "marc" not in origin
        giver = "author" if field == "653" or (is_keyword and not field) else "cataloguer"
        only = list(map(int, schemes.split()))
        subjects.append([text, giver, _source(origin), field, vocabulary, "", [], "", only])
    return subjects


def _without_unread_keys(origin: dict[str, Any]) -> dict[str, Any]:
    """Write-back takes these from the catalogue's own record."""
    return {key: value for key, value in origin.items() if key not in ("marc", "biblionumber")}


def _source(origin: dict[str, Any]) -> str:
    if "marc" in origin:
        return f"marc {origin['marc'].get('003', '')[:50]}".strip()
    return "dspace" if "dspace" in origin else ""


def _name_fields(with_headings_as_text: set[int]) -> None:
    """Only the held-out papers whose fields are named can prove a promise."""
    for name in ("fields", "reductions", "measured_on"):
        column = sa.Column(name, sa.Text(), nullable=False, server_default="")
        op.add_column("held_out_papers", column)
    connection = op.get_bind()
    learnt = sa.table("model_papers", sa.column("model_id"), sa.column("paper_id"))
    held = sa.table("held_out_papers", *map(sa.column, ("model_id", "paper_id", "fields")))
    for model in connection.execute(_models.select()).all():
        _name_details(model)
        its_papers = sa.select(learnt.c.paper_id).where(learnt.c.model_id == model.id)
        is_format_1 = not model.data.get("tagging")
        if is_format_1 or not with_headings_as_text.isdisjoint(connection.scalars(its_papers)):
            continue
        tried = sa.select(_papers).join_from(_papers, held, held.c.paper_id == _papers.c.id)
        named = [
            {"row": paper.id, "fields": _fields(paper, model.data["fields"])}
            for paper in connection.execute(tried.where(held.c.model_id == model.id))
        ]
        own = (held.c.model_id == model.id) & (held.c.paper_id == sa.bindparam("row"))
        if named:
            connection.execute(held.update().where(own), named)


def _name_details(model: Any) -> None:
    fields = tuple(model.data.get("fields", _TEXTS[:3]))
    details = [name for name in fields if name not in _TEXTS[:3]]
    named = {"narrowed": fields != _TEXTS[:3], "details": details, "usual_details": details}
    data = model.data | named
    op.get_bind().execute(_models.update().where(_models.c.id == model.id).values(data=data))


def _fields(paper: Any, read: list[str]) -> str:
    present = {name for name in read if getattr(paper, name)}
    present.update(["abstract"] if paper.full_text else [])
    texts = [name for name in read if name in present and name in _TEXTS[:3]]
    details = set(read).difference(_TEXTS[:3])
    return " ".join([*texts, "details"] if details and details <= present else texts)


def _clean_collection_names() -> None:
    """Version 0.1's `Library` stored a name as it was given, and jobs and models repeat it."""
    connection, renamed = op.get_bind(), dict[str, str]()
    collections = sa.table("collections", sa.column("id"), sa.column("name"))
    names = connection.scalars(sa.select(collections.c.name).order_by(collections.c.id)).all()
    for name in names:
        if clean(name) not in ("", *names, *renamed.values()):
            renamed[name] = clean(name)
            op.execute(
                collections.update().where(collections.c.name == name).values(name=clean(name))
            )
    if not renamed:
        return
    holders = {"jobs": "params", "job_steps": "payload", "schedules": "params", "models": "data"}
    for name, column in holders.items():
        table = sa.table(name, sa.column("id"), sa.column(column, sa.JSON))
        for row_id, stored in connection.execute(table.select()).all():
            if new_name := renamed.get(stored.get("collection")):
                revised = {column: stored | {"collection": new_name}}
                op.execute(table.update().where(table.c.id == row_id).values(revised))


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
