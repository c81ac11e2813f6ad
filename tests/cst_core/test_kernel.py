import subprocess
import sys

import pytest

CALLED = """
from cst_core.kernel import kernel
FACTOR = {}
@kernel
def called():
    return {}
"""
CALLER = """
from called import FACTOR, called, kernel
@kernel
def caller():
    return FACTOR * called()
print(caller(), sum(caller.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("upgraded", [(20, 3), (2, 30)], ids=["a constant", "a kernel"])
def test_cached_code_serves_until_something_in_it_changes_in_another_file(tmp_path, upgraded):
    def run(*values):
        (tmp_path / "called.py").write_text(CALLED.format(*values))
        return subprocess.check_output([sys.executable, tmp_path / "caller.py"], text=True).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(2, 3), run(2, 3), run(*upgraded)] == [["6", "0"], ["6", "1"], ["60", "0"]]
