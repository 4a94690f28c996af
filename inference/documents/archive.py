"""The ZIP archive that an Office file is."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping

from phraseattn.inference.documents import Format, LimitError
from phraseattn.model.errors import InputError

_MAX_MEMBERS = 10_000
_PIECE = 1 << 20


def read_parts(content: bytes, format: Format, max_unpacked: int) -> dict[str, bytes]:
    """The files that hold a document's text. The others are unpacked too, to find damage early."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if len(members) > _MAX_MEMBERS or sum(member.file_size for member in members) > max_unpacked:
                raise LimitError(
                    f"The archive unpacks to more than {max_unpacked:,} bytes or {_MAX_MEMBERS:,} files: "
                    "split the document or raise the limit."
                )
            unpacked = ((member.filename, _unpack(archive, member)) for member in members)
            parts = {name: data for name, data in unpacked if re.fullmatch(format.parts, name)}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        parts = {}
    if not parts:
        kind = format.name.upper()
        raise InputError(
            f"The file is not a {kind} document, or is damaged or has a password: save it again as {kind}."
        )
    return parts


def replace_parts(content: bytes, parts: Mapping[str, bytes]) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(output, "w") as new:
        for member in {member.filename: member for member in old.infolist()}.values():
            copy = zipfile.ZipInfo(member.filename, member.date_time)
            copy.compress_type, copy.external_attr = member.compress_type, member.external_attr
            new.writestr(copy, parts.get(member.filename) or _unpack(old, member))
    return output.getvalue()


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Only deflate, read piece by piece, stops at the size that the archive states if that is a lie."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(member) as file:
        return b"".join(iter(lambda: file.read(_PIECE), b""))
