"""Glossaries and memories. Both are resources: a name, and entries for one or more language pairs."""

import re
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

import pydantic_core
from sqlalchemy import Connection, and_, delete, func, insert, select, update

from phraseattn.service.http.errors import Refusal
from phraseattn.service.http.keys import Account
from phraseattn.service.settings import Settings
from phraseattn.service.store.database import Database, check_room, stored_bytes
from phraseattn.service.store.tables import pairs, resources

P = ParamSpec("P")
T = TypeVar("T")

PLURALS = {"glossary": "glossaries", "memory": "memories"}
MAX_PAIRS = 100


@dataclass(frozen=True)
class Pair:
    source: str
    target: str
    entry_count: int
    entries: dict[str, str] | None = None


@dataclass(frozen=True)
class Resource:
    id: str
    name: str
    created: str
    pairs: list[Pair] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        counted = [{"source": p.source, "target": p.target, "entry_count": p.entry_count} for p in self.pairs]
        return {"id": self.id, "name": self.name, "created": self.created, "pairs": counted}


@dataclass(frozen=True)
class Change:
    """To one pair. An entry whose value is None is removed, and a pair goes with its last entry."""

    source: str
    target: str
    entries: Mapping[str, str | None]
    replace: bool = False


def _in_thread(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], Awaitable[T]]:
    return lambda self, *args, **kwargs: self.database.call(method, self, *args, **kwargs)


class Resources:
    """One account's resources of one kind."""

    def __init__(self, kind: str, account: Account, database: Database, settings: Settings) -> None:
        self.kind, self.plural = kind, PLURALS[kind]
        self._account, self.database, self._settings = account, database, settings

    @_in_thread
    def create(self, name: str, changes: Sequence[Change]) -> Resource:
        row = {"id": str(uuid.uuid4()), "owner": self._account.owner, "kind": self.kind, "name": name}
        with self.database.transaction(self._account.owner, create=True) as connection:
            count = connection.scalar(select(func.count()).where(self._mine())) or 0
            check_room(count + 1, self.plural, self._settings, f"max_{self.plural}")
            connection.execute(insert(resources).values(**row, created=time.time()))
            return self._apply(connection, row["id"], changes)

    @_in_thread
    def all(self) -> list[Resource]:
        with self.database.transaction() as connection:
            return self._select(connection, self._mine())

    @_in_thread
    def get(self, id: str, *, entries: bool = False, target: str | None = None) -> Resource:
        """With `entries`, the pairs have theirs: all pairs, or those into `target`."""
        with self.database.transaction() as connection:
            resource = self._one(connection, id)
            for index, pair in enumerate(resource.pairs if entries else ()):
                if target in (None, pair.target):
                    found = _entries(connection, id, pair.source, pair.target)
                    resource.pairs[index] = Pair(pair.source, pair.target, len(found), found)
            return resource

    @_in_thread
    def update(self, id: str, name: str | None, changes: Sequence[Change]) -> Resource:
        with self.database.transaction(self._account.owner) as connection:
            self._one(connection, id)
            if name:
                connection.execute(update(resources).filter_by(id=id).values(name=name))
            return self._apply(connection, id, changes)

    @_in_thread
    def delete(self, id: str) -> None:
        with self.database.transaction(self._account.owner) as connection:
            self._one(connection, id)
            connection.execute(delete(pairs).filter_by(resource_id=id))
            connection.execute(delete(resources).filter_by(id=id))

    async def entries_for(self, id: str, source: str | None, target: str) -> dict[str, str]:
        """What a translation uses. `source` is None where it is still to be detected."""
        resource = await self.get(id, entries=True, target=target)
        fitting = [pair for pair in resource.pairs if pair.target == target and source in (None, pair.source)]
        if len(fitting) > 1:
            detail = f"The {self.kind} has several languages into {target}; name the source language."
            raise Refusal("invalid", detail)
        # A memory fills up as it is used, but a glossary without the pair was chosen by mistake.
        if not fitting and resource.pairs and self.kind == "glossary":
            held = ", ".join(f"{pair.source}-{pair.target}" for pair in resource.pairs)
            raise Refusal("invalid", f"The glossary is for {held}; choose one for these languages.")
        return (fitting[0].entries or {}) if fitting else {}

    def _apply(self, connection: Connection, id: str, changes: Sequence[Change]) -> Resource:
        before = stored_bytes(connection, self._account.owner)
        for change in changes:
            place = {"resource_id": id, "source": change.source, "target": change.target}
            old = {} if change.replace else _entries(connection, id, change.source, change.target)
            merged = old | {key.strip(): value and value.strip() for key, value in change.entries.items()}
            entries = {key: value for key, value in merged.items() if value is not None}
            if len(entries) > len(old):
                self._check_size(len(entries), "entries for a pair", f"max_{self.kind}_entries")
            connection.execute(delete(pairs).filter_by(**place))
            if entries:
                content = pydantic_core.to_json(entries)
                row = {"entries": content, "entry_count": len(entries), "size": len(content)}
                connection.execute(insert(pairs).values(**place, **row))
        if (after := stored_bytes(connection, self._account.owner)) > before:  # shrinking is always allowed
            size = connection.scalar(select(func.sum(pairs.c.size)).filter_by(resource_id=id)) or 0
            self._check_size(size, "bytes", "max_resource_bytes")
            check_room(after, "bytes", self._settings, "max_stored_bytes")
        resource = self._one(connection, id)
        if len(resource.pairs) > MAX_PAIRS:
            raise Refusal("too_large", f"A {self.kind} may have {MAX_PAIRS} language pairs; make another.")
        return resource

    def _check_size(self, count: int, things: str, setting: str) -> None:
        if count > (limit := getattr(self._settings, setting)):
            raise Refusal(
                "too_large",
                f"The {self.kind} would have {count:,} {things}, and the limit is {limit:,} ({setting}); "
                "divide it.",
            )

    def _mine(self) -> Any:
        return and_(resources.c.owner == self._account.owner, resources.c.kind == self.kind)

    def _one(self, connection: Connection, id: str) -> Resource:
        is_id = re.fullmatch(r"[0-9a-f-]{36}", id)
        if is_id and (found := self._select(connection, self._mine(), resources.c.id == id)):
            return found[0]
        raise Refusal("not_found", f"There is no such {self.kind}; GET /{self.plural} lists yours.")

    def _select(self, connection: Connection, *conditions: Any) -> list[Resource]:
        query = select(resources, pairs.c.source, pairs.c.target, pairs.c.entry_count).outerjoin(pairs)
        order = resources.c.created, resources.c.id, pairs.c.source, pairs.c.target
        found: dict[str, Resource] = {}
        for row in connection.execute(query.where(*conditions).order_by(*order)):
            # DeepL's clients need the fraction and the zone.
            created = datetime.fromtimestamp(row.created, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            resource = found.setdefault(row.id, Resource(row.id, row.name, created))
            if row.source:
                resource.pairs.append(Pair(row.source, row.target, row.entry_count))
        return list(found.values())


def _entries(connection: Connection, id: str, source: str, target: str) -> dict[str, str]:
    query = select(pairs.c.entries).filter_by(resource_id=id, source=source, target=target)
    return pydantic_core.from_json(connection.scalar(query) or b"{}", cache_strings=False)
