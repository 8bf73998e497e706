import os
import pstats
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from tools import profile_case


@pytest.fixture(autouse=True)
def own_environment():
    with patch.dict(os.environ):
        yield


def test_a_profile_tells_kernels_from_python(tmp_path):
    saved = tmp_path / "case.prof"
    command = [
        sys.executable,
        "-m",
        "tools.profile_case",
        "zernike_radial[1000 radii]",
        "-o",
        saved,
    ]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert "kernel  radial." in printed
    assert "Python  polynomials" in printed
    assert "zernike_radial" in pstats.Stats(str(saved)).get_stats_profile().func_profiles


@pytest.mark.parametrize("name", ["no such case", "nearest[unclosed"])
def test_an_unknown_case_is_refused(name, capsys):
    with pytest.raises(SystemExit):
        profile_case.main([name])
    assert name in capsys.readouterr().err
