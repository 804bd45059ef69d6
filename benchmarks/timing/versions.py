"""The two versions of daseg that are timed."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import RELEASE, ROOT, Measured, measure


@dataclass(frozen=True)
class Version:
    name: str
    root: Path
    environment: dict[str, str]

    def python(self, *words: object, **environment: str) -> Measured:
        return measure(sys.executable, *words, cwd=self.root, **self.environment, **environment)

    def daseg(self, *words: object, **environment: str) -> Measured:
        return self.python("-m", "daseg", *words, **environment)

    def has_kernel(self) -> bool:
        """For the release. The first call compiles it."""
        return self.python("-c", "from daseg.runtime import kernel; print(bool(kernel.library()))").output == "True\n"


# With nothing else on its PATH, it can find no compiler.
TODAY = Version("today", ROOT, {"PATH": str(Path(sys.executable).parent)})


def release(folder: Path) -> Version:
    """Unpacked with its own entry points, to run on the libraries that are installed here."""
    folder.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    version = Version("released", folder, {"PYTHONPATH": str(folder)})
    version.python("-c", "from setuptools import setup; setup()", "--quiet", "egg_info")
    version.python("-m", "compileall", "-q", "daseg")
    version.has_kernel()
    return version
