"""Each folder of `calculus` imports only from those before it, inside functions too."""

import re
from pathlib import Path

import pytest

from exactbayes import calculus

FOLDERS = ["algebra", "numerics", "proving", "simplify", "solving", "integration"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_earlier_ones(folder):
    sources = [path.read_text(encoding="utf-8") for path in Path(calculus.__path__[0], folder).rglob("*.py")]
    used = set(re.findall(r"exactbayes\.calculus\.(\w+)", "\n".join(sources)))
    assert folder in used
    assert used <= set(FOLDERS[: FOLDERS.index(folder) + 1])
