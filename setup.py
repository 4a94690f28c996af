"""Builds the optional C kernels. Without a compiler the package installs, and a CPU serves with PyTorch."""

import hashlib
import platform
import sys
from pathlib import Path

from setuptools import Extension, setup

FOLDER = Path("inference/decoding/backends/cpu")
# As `source_digest` in library.py, which refuses a build of other sources.
DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(FOLDER.glob("*.[ch]"))))).hexdigest()[:8]
COMMON = ["-O3", "-std=gnu11", "-fopenmp", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
BUILDS = {
    "avx2": AVX2,
    "avx512vnni": [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512vl", "-mavx512dq", "-mavx512vnni"],
}

setup(
    ext_modules=[
        Extension(
            f"phraseattn.{'.'.join(FOLDER.parts)}._{name}_{DIGEST}",
            sources=sorted(map(str, FOLDER.glob("*.c"))),
            depends=sorted(map(str, FOLDER.glob("*.h"))),
            extra_compile_args=COMMON + flags,
            # The kernels have short names, which must not resolve to another library's.
            extra_link_args=["-fopenmp", "-lm", "-Wl,-Bsymbolic"],
            optional=True,
        )
        for name, flags in BUILDS.items()
        if sys.platform == "linux" and platform.machine() == "x86_64"
    ]
)
