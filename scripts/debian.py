"""Software strings, from the gettext catalogues of Debian's packages."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from phraseattn.model.errors import InputError

PACKAGES = {
    "gimp-data": "GPL-3.0-or-later",
    "inkscape": "GPL-3.0-or-later",
    "libgtk-3-common": "LGPL-2.0-or-later",
    "vlc-l10n": "GPL-2.0-or-later",
    "libreoffice-l10n-vi": "MPL-2.0",
}
"""With the licence of each program. A package's own copyright file has the details."""


def catalogues(folder: Path, language: str) -> list[Path]:
    """Packages that `folder` lacks are downloaded and unpacked there. None is installed."""
    found = []
    for package in PACKAGES:
        if not (folder / package).is_dir():
            _unpack(package, folder)
        found += sorted((folder / package).glob(f"**/{language}/LC_MESSAGES/*.mo"))
    if not found:
        raise InputError(f"{folder} has no catalogue for {language}; remove the folder to download it again.")
    return found


def _unpack(package: str, folder: Path) -> None:
    if not shutil.which("apt-get"):
        raise InputError(f"There is no apt-get; unpack Debian's package {package} into {folder / package}.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        _run(["apt-get", "download", package], scratch)
        _run(["dpkg-deb", "--extract", next(Path(scratch).glob("*.deb")).name, "files"], scratch)
        Path(scratch, "files").rename(folder / package)


def _run(command: Sequence[str], folder: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        raise InputError(f"`{' '.join(command)}` failed ({result.stderr.strip()}); try `apt-get update`.")
