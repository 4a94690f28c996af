"""Transactions on SQLite or PostgreSQL. Nothing connects before it is needed, and a failure is a 503."""

import asyncio
import contextvars
import logging
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from platformdirs import user_data_path
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, func, make_url, select, union, update
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from phraseattn.model.errors import ConfigError
from phraseattn.service.http.errors import Refusal
from phraseattn.service.http.keys import Account
from phraseattn.service.store.tables import documents, metadata, pairs, resources

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
TIMEOUT_SECONDS = 8
"""Below the 10 s after which DeepL's clients send a request again."""
_CONNECTIONS = 4
_UNAVAILABLE = (
    "The database is unreachable or read-only; try again later. Translation works without glossary_id "
    "and memory_id."
)
_preparing = threading.Lock()  # Alembic keeps a migration's state in a module


class Database:
    def __init__(self, url: str | None, accounts: Iterable[Account] = ()) -> None:
        self._engine = _create_engine(url)
        self._is_sqlite = self._engine.name == "sqlite"
        self._named = [account for account in accounts if account.name]
        self._threads = ThreadPoolExecutor(_CONNECTIONS, "phraseattn-store")
        self._prepared = False
        self._last_failure = ""

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a function that uses the database, away from the threads that translate."""
        context = contextvars.copy_context()
        result = asyncio.wrap_future(self._threads.submit(lambda: context.run(function, *args, **kwargs)))
        try:
            return await asyncio.wait_for(result, TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._unavailable(f"No answer in {TIMEOUT_SECONDS} s") from None

    @property
    def exists(self) -> bool:
        """An SQLite file is made when the first thing is stored."""
        return not self._is_sqlite or Path(str(self._engine.url.database)).exists()

    @contextmanager
    def transaction(self, lock: str | None = None, *, create: bool = False) -> Iterator[Connection]:
        """To write, name a `lock`: writers of one name take turns, on all replicas."""
        try:
            if not (create or self.exists):
                with create_engine("sqlite://", poolclass=NullPool).begin() as empty:
                    metadata.create_all(empty)
                    yield empty
                return
            self._prepare()
            with self._begin(lock) as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            self._prepared = False  # it may come back as another database
            # Later lines of a driver's message can quote a row.
            raise self._unavailable(str(getattr(error, "orig", error)).partition("\n")[0]) from None
        if lock:
            self._last_failure = ""

    @contextmanager
    def _begin(self, lock: str | None = None) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("PRAGMA secure_delete = ON")
                connection.exec_driver_sql("BEGIN IMMEDIATE" if lock else "BEGIN")
            elif lock:
                connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(lock.encode()))))
            yield connection

    def _prepare(self) -> None:
        if self._prepared:
            return
        if not self.exists:
            file = Path(str(self._engine.url.database))
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(mode=0o600)
        self._migrate()
        self._adopt_data_of_keys_that_gained_names()
        self._prepared = True

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.migration import MigrationContext
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        with self._begin() as connection:  # only read, so that a read-only database can still be used
            found = MigrationContext.configure(connection).get_current_revision()
        if found and found not in known:
            raise self._unavailable(f"Its version is {found}, which needs a newer release of the server")
        if found != known[0]:
            with _preparing, self._begin("migrations") as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")

    def _adopt_data_of_keys_that_gained_names(self) -> None:
        with self._begin() as connection:
            owners = set(connection.scalars(union(select(resources.c.owner), select(documents.c.owner))))
        for account in self._named if any(owner.startswith("key:") for owner in owners) else ():
            if (old := account.unnamed_owner) in owners:
                with self._begin(account.owner) as connection:
                    for table in (resources, documents):
                        connection.execute(update(table).filter_by(owner=old).values(owner=account.owner))

    def _unavailable(self, cause: str) -> Refusal:
        if cause != self._last_failure:
            self._last_failure = cause
            logger.error("The database cannot be used", extra={"fields": {"cause": cause}})
        return Refusal("store_unavailable", _UNAVAILABLE)


def stored_bytes(connection: Connection, owner: str) -> int:
    sums = (
        select(func.sum(pairs.c.size)).join(resources).where(resources.c.owner == owner),
        select(func.sum(documents.c.size)).where(documents.c.owner == owner),
    )
    return sum(connection.scalar(query) or 0 for query in sums)


def check_room(used: int, things: str, settings: Any, setting: str) -> None:
    if used > (limit := getattr(settings, setting)):
        raise Refusal("store_full", f"A key may store {limit:,} {things} ({setting}); delete some first.")


def _create_engine(text: str | None) -> Engine:
    setting = "The setting database_url (PHRASEATTN_DATABASE_URL)"
    default = URL.create("sqlite", database=str(user_data_path("phraseattn") / "store.db"))
    try:
        url = make_url(text or default)
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "postgresql":
            url = url.set(query={"connect_timeout": "5", "tcp_user_timeout": "20000", **url.query})
            return create_engine(url, pool_size=_CONNECTIONS, pool_pre_ping=True, hide_parameters=True)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            url = url.set(database=str(Path(str(url.database)).expanduser().absolute()))
            # Transactions are begun by hand, since the driver would leave a migration's DDL outside them.
            options = {"isolation_level": None, "timeout": TIMEOUT_SECONDS / 2}
            return create_engine(url, poolclass=NullPool, connect_args=options, hide_parameters=True)
    except ImportError as error:
        remedy = "install phraseattn[postgres] and begin the URL with postgresql://"
        raise ConfigError(f"{setting} needs the package {error.name or 'psycopg'}; {remedy}.") from None
    except (ArgumentError, ValueError):
        pass  # the message could quote a password
    raise ConfigError(f"{setting} is wrong: write sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.")
