"""The tables as they are today. A change here needs a migration in `migrations/versions/`.

Times are seconds since 1970. Users' text is in binary columns, since PostgreSQL's text cannot hold U+0000.
"""

from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()

resources = Table(
    "resources",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),  # glossary or memory
    Column("name", Text, nullable=False),
    Column("created", Double, nullable=False),
)

# A translation needs all of a pair's entries at once, so they are one JSON object and not a row each.
pairs = Table(
    "pairs",
    metadata,
    Column("resource_id", Text, ForeignKey("resources.id"), primary_key=True),
    Column("source", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("entry_count", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("entries", LargeBinary, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("status", Text, nullable=False),  # queued, translating, done or error
    Column("expires", Double, nullable=False, index=True),
    Column("leased_until", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    Column("details", LargeBinary, nullable=False),  # JSON: the options, and then the outcome
    Column("content", LargeBinary, nullable=False),  # the upload, and then its translation
)
