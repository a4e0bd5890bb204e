"""Schemes, papers, and what people have said about them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from kbq.db.schema.columns import (
    Moment,
    metadata,
    part_of,
    partial_index,
    refers,
    required,
    row_id,
)

# The categories whose ids cannot be taken from a model as they are.
IRREGULAR = "retired OR respelled OR heading OR heading_mark"
CORRECTED = "fate IN ('removed', 'missing')"

schemes = Table(
    "schemes",
    metadata,
    row_id(),
    Column("name", Text, nullable=False, unique=True),
    required("version", Integer),
    required("loaded_at", Moment),
    Column("tagging", Text, nullable=False, server_default="primary"),
    Column("language", Text),  # of the names shown
    Column("marc_field", Text),
    Column("marc_source", Text),
    Column("broader", Boolean, nullable=False, server_default=false()),
    Column("size", Integer, nullable=False, server_default="0"),  # its live categories
    Column("numbering", Text),  # how its class numbers nest, if they do
    Column("precision", Float, server_default="0.8"),  # the target; null if an admin wants none
    Column("recall", Float),
    Column("subdivisions", Boolean, nullable=False, server_default=false()),
    Column("practice", Text, nullable=False, server_default=""),  # a digest: see kbq/db/practice.py
    Column("digits", Integer),  # to which derived class numbers are cut
)

categories = Table(
    "categories",
    metadata,
    row_id(),
    refers("scheme_id", "schemes"),
    required("key", Text),  # `external_id` as it is compared
    required("external_id", Text),
    Column("uri", Text),
    required("name", Text),
    required("description", Text),
    required("synonyms", JSON),
    required("former_names", JSON),
    required("parents", JSON),
    required("replaced_by", JSON),
    required("retired", Boolean),
    required("pins", JSON),  # as the scheme's file gives them
    Column("automatic", Boolean),  # an admin's mark; null leaves it to the model's training papers
    Column("notation", Text),
    Column("details", Text, nullable=False, server_default=""),  # JSON or empty: the rarer fields
    Column("heading", Boolean, nullable=False, server_default=false()),  # `grouping`, in the file
    Column("heading_mark", Boolean),  # an admin's word on that, which outlasts versions
    # Models and decisions may hold its id in another letter case.
    Column("respelled", Boolean, nullable=False, server_default=false()),
    Column("derived", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("scheme_id", "key"),
    partial_index("ix_categories_irregular", "scheme_id", where=IRREGULAR),
    partial_index("ix_categories_marked", "scheme_id", where="automatic IS NOT NULL"),
)

# What categories are looked up by. It is derived from them: see kbq/db/terms.py.
category_terms = Table(
    "category_terms",
    metadata,
    part_of("scheme_id", "schemes"),
    Column("role", Integer, primary_key=True),
    # In byte order, all that starts with a prefix is one range of the index.
    Column("term", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("category_id", Integer, primary_key=True),
    sqlite_with_rowid=False,
)

# The catalogue's practice, which is counted from the labels.
subdivisions = Table(
    "subdivisions",
    metadata,
    part_of("scheme_id", "schemes"),
    Column("key", Text, primary_key=True),
    required("text", Text),
    required("code", Text),
    required("last_code", Text),
    required("uses", Integer),
    sqlite_with_rowid=False,
)

heading_forms = Table(
    "heading_forms",
    metadata,
    part_of("scheme_id", "schemes"),
    Column("category_id", Integer, primary_key=True),
    required("form", Text),
    sqlite_with_rowid=False,
)

papers = Table(
    "papers",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("content_hash", BigInteger),  # changes with all that a model reads as text
    required("characters", Integer),
    refers("added_by", "jobs"),
    refers("revised_by", "jobs", optional=True),
    required("deleted", Boolean),  # at its source, or for good and then blank; the row stays
    required("external_id", Text),
    Column("date", Text),
    required("origin", Text),  # JSON or empty: its DOI, and where it came from
    required("subjects", Text),  # JSON or empty: see kbq/subjects.py
    required("keywords", Text),  # one to a line: the free ones, which are text
    required("title", Text),
    required("abstract", Text),
    Column("language", Text),  # the record's, or else detected; null if unknown
    Column("authors", Text, nullable=False, server_default=""),  # one to a line
    Column("source", Text, nullable=False, server_default=""),
    Column("versions", Text, nullable=False, server_default=""),  # JSON or empty: translations
    Column("full_text", Text, nullable=False, server_default=""),
    Column("publisher", Text, nullable=False, server_default=""),
    partial_index("ix_papers_revised", "id", where="revised_by IS NOT NULL"),
    partial_index("ix_papers_deleted", "id", where="deleted"),
)

# Derived from `papers`: see kbq/db/search_texts.py.
search_texts = Table(
    "search_texts", metadata, refers("paper_id", "papers", key=True), required("text", Text)
)

paper_identifiers = Table(
    "paper_identifiers",
    metadata,
    Column("value", Text, primary_key=True),
    Column("namespace", Text, primary_key=True),
    refers("paper_id", "papers"),
    Index(None, "paper_id"),
    sqlite_with_rowid=False,
)

collections = Table(
    "collections", metadata, row_id(), Column("name", Text, nullable=False, unique=True)
)

collection_papers = Table(
    "collection_papers",
    metadata,
    part_of("collection_id", "collections"),
    refers("paper_id", "papers", key=True),
    Column("joined_at", BigInteger, nullable=False, server_default="0"),  # a stamp
    sqlite_with_rowid=False,
)

labels = Table(
    "labels",
    metadata,
    refers("paper_id", "papers", key=True),
    refers("category_id", "categories", key=True),
    required("scheme_id", Integer),  # the category's, repeated here for the index below
    required("position", Integer),  # 0 is the primary
    Column("runs", Text, nullable=False, server_default=""),  # JSON or empty: see kbq/db/labels.py
    # With the position in it, SQLite counts from the index alone.
    partial_index(
        "uq_labels_primary", "scheme_id", "paper_id", "position", where="position = 0", unique=True
    ),
    Index(None, "category_id", "paper_id"),
    sqlite_with_rowid=False,
)

# The papers that a cataloguer gave subjects in a scheme's vocabulary, matched or not.
catalogued_papers = Table(
    "catalogued_papers",
    metadata,
    refers("scheme_id", "schemes", key=True),
    refers("paper_id", "papers", key=True),
    sqlite_with_rowid=False,
)

decisions = Table(
    "decisions",
    metadata,
    row_id(),
    refers("paper_id", "papers"),
    refers("scheme_id", "schemes"),
    required("categories", JSON),  # empty when no category applies
    required("suggested", JSON),
    refers("model_id", "models", optional=True),  # that suggested them
    required("audit", Boolean),  # of a random sample of automatic papers
    required("decided_by", Text),
    required("decided_at", Moment),
    Column("kind", Text, nullable=False, server_default="decision"),  # or undo, or conflict
    Column("undoes", Integer),  # the id of the decision that an undo takes back
    # JSON or empty: by tag, the subfield codes that the reviewer gave its subdivisions.
    Column("codes", Text, nullable=False, server_default=""),
    # JSON, or empty if unknown: the tag that each of the cataloguers' subjects had at the time.
    Column("subjects", Text, nullable=False, server_default=""),
    Index(None, "paper_id", "scheme_id"),
    Index(None, "decided_by", "id"),
)

# Who has a paper to review.
leases = Table(
    "leases",
    metadata,
    part_of("scheme_id", "schemes"),
    part_of("paper_id", "papers"),
    required("holder", Text),
    required("on_sheet", Boolean),  # or else on a page
    required("audit", Boolean),
    required("expires_at", Moment),
    required("skipped_by", Text),  # a name a line
)

# Times of changes, in microseconds since 1970: see kbq/db/stamps.py.
stamps = Table(
    "stamps",
    metadata,
    row_id(),
    required("stamp", BigInteger),
    Column("visible_at", BigInteger),
    Index(None, "visible_at"),
)

# Each paper's tags as last settled, so that changes can be exported after predictions are pruned.
tag_states = Table(
    "tag_states",
    metadata,
    refers("scheme_id", "schemes", key=True),
    refers("paper_id", "papers", key=True),
    required("changed_at", BigInteger),  # a stamp
    required("status", Text),
    required("tags", Text),  # category ids, one to a line
    required("withdrawn", Text),  # JSON or empty: when each former tag was taken back
    sqlite_with_rowid=False,
)

# Each set of tags that has gone out in a list, so that it is known if it comes back.
exported_tags = Table(
    "exported_tags",
    metadata,
    refers("scheme_id", "schemes", key=True),
    refers("paper_id", "papers", key=True),
    Column("changed_at", BigInteger, primary_key=True),  # as in `tag_states`
    required("tags", Text),
    sqlite_with_rowid=False,
)

# Each tag that was written into a catalogue's record: see kbq/db/written_tags.py.
# The SHA-256 of each file that brought tags, which says nothing of what its catalogue has.
written_files = Table("written_files", metadata, Column("digest", Text, primary_key=True))

written_tags = Table(
    "written_tags",
    metadata,
    refers("scheme_id", "schemes", key=True),
    refers("paper_id", "papers", key=True),
    Column("catalogue", Text, primary_key=True),
    Column("category", Text, primary_key=True),
    required("field", Text),
    required("fate", Text),
    required("output", Integer),
    required("revision", Text),
    required("arrived", Boolean),
    required("same_revision", Boolean),
    required("after_decision", Integer),
    Column("was_marked", Boolean, nullable=False, server_default=false()),
    Index(None, "output"),
    partial_index("ix_written_tags_corrected", "scheme_id", "paper_id", where=CORRECTED),
    sqlite_with_rowid=False,
)
