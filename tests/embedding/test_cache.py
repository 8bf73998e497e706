"""The cache of compiled kernels never gives old code, and never stops a program."""

import os
import platform
import shutil
import sys

import pytest

REPORT = "from fastetalon._kernels.probe import report; report()"
# Root ignores permissions until it gives up its capabilities.
UNPRIVILEGED = """
import ctypes, os
if os.geteuid() == 0:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)()) == 0
assert not os.access(os.environ["PYTHONPATH"], os.W_OK)
"""

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and capabilities")


def cached(folder):
    return sorted(folder.rglob("*.kernel"))


def freeze(*folders):
    for folder in folders:
        for path in (folder, *folder.rglob("*")):
            path.chmod(path.stat().st_mode & ~0o222)


def change_the_helper(install):
    path = install.site / "fastetalon" / "_kernels" / "probe_step.py"
    path.write_text(path.read_text().replace("+ 1", "+ 100"))


def test_two_cold_processes_fill_one_cache(install):
    for process in [install.start(REPORT), install.start(REPORT)]:
        assert install.finish(process).startswith("11")
    assert install(REPORT) == "11 cached"
    assert len(cached(install.site)) == 1


def test_a_damaged_file_is_compiled_again(install):
    install(REPORT)
    (path,) = cached(install.site)
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        path.write_bytes(damaged)
        assert install(REPORT) == "11 compiled"
    assert install(REPORT) == "11 cached"


@linux
def test_a_changed_helper_takes_effect_even_after_a_failed_write(install):
    install(REPORT)
    change_the_helper(install)
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert install(full_disk + REPORT, PYTHONDONTWRITEBYTECODE=1) == "110 compiled"
    assert install(REPORT) == "110 compiled"
    assert install(REPORT) == "110 cached"


def test_a_warm_cache_does_not_hide_bounds_checking(install):
    install(REPORT)
    beyond = """
        from fastetalon._kernels.probe import report
        try:
            report(at=2)
        except IndexError:
            print("checked")
    """
    assert install(beyond, NUMBA_BOUNDSCHECK=1) == "checked"


@linux
def test_it_runs_uncached_where_nothing_is_writable(install):
    freeze(install.site, install.home)
    assert install(UNPRIVILEGED + REPORT) == "11 compiled"
    assert install(UNPRIVILEGED + REPORT, HOME="~") == "11 compiled"  # as with no home at all
    assert cached(install.folder.parent) == []


@linux
def test_a_read_only_package_is_cached_in_the_home_folder(install):
    freeze(install.site)
    assert install(UNPRIVILEGED + REPORT) == "11 compiled"
    assert install(UNPRIVILEGED + REPORT) == "11 cached"
    assert len(cached(install.home)) == 1


@linux
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_a_read_only_image_uses_its_cache_only_on_the_cpu_it_was_built_for(install):
    pinned = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}
    assert install(REPORT, **pinned) == "11 compiled"
    moved = install.site.rename(install.site.with_name("image"))
    for path in moved.rglob("*"):
        os.utime(path, (1e9, 1e9))  # image builders reset the times
    freeze(moved, install.home)
    assert install(UNPRIVILEGED + REPORT, PYTHONPATH=moved, **pinned) == "11 cached"
    assert install(UNPRIVILEGED + REPORT, PYTHONPATH=moved) == "11 compiled"


def test_it_runs_from_a_zip_file(install):
    archive = shutil.make_archive(install.site.with_name("app"), "zip", install.site)
    assert install(REPORT, PYTHONPATH=archive) == "11 compiled"
    assert install(REPORT, PYTHONPATH=archive) == "11 cached"


def test_numba_cache_dir_receives_the_cache(install, tmp_path):
    install(REPORT, NUMBA_CACHE_DIR=tmp_path / "chosen")
    assert len(cached(tmp_path / "chosen")) == len(cached(tmp_path)) == 1
