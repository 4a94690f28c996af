"""Glossaries, memories and document jobs."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "resources",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False, index=True),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("created", Double, nullable=False),
    )
    op.create_table(
        "pairs",
        Column("resource_id", Text, ForeignKey("resources.id"), primary_key=True),
        Column("source", Text, primary_key=True),
        Column("target", Text, primary_key=True),
        Column("entry_count", Integer, nullable=False),
        Column("size", Integer, nullable=False),
        Column("entries", LargeBinary, nullable=False),
    )
    op.create_table(
        "documents",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False, index=True),
        Column("status", Text, nullable=False),
        Column("expires", Double, nullable=False, index=True),
        Column("leased_until", Double, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("size", Integer, nullable=False),
        Column("details", LargeBinary, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
