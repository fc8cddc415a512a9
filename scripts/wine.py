"""Runs the tests on a real Windows Python under Wine. Arguments are passed on to pytest.

It needs Wine, micromamba and, for Wine 8, the GNU linker. All that it installs goes into
.venv-wine, and the tests run on the checkout itself.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv-wine"
DRIVE = FOLDER / "prefix" / "drive_c"
PYTHON = DRIVE / "python" / "python.exe"
VERSION = "3.11"
WINE_SETTINGS = {
    "WINEPREFIX": str(DRIVE.parent),
    "WINEPATH": r"C:\python;C:\python\Library\bin",
    "WINEDEBUG": "-all",
    "PYTHONPYCACHEPREFIX": r"C:\compiled",  # apart from those of Linux, which hold other paths
    "PYTHONDONTWRITEBYTECODE": "",  # compiling at every start takes seconds there
    # No offer to download .NET or a browser engine, and no entries in the desktop's menu.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
}


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"make test-windows needs {name}. Please install it.")


def in_wine(*command: str | Path) -> int:
    """Its streams are pipes, because under Wine 8 Python cannot start with a file for one."""
    environment = os.environ | WINE_SETTINGS
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    # Started now, Wine's own services do not inherit the pipe and hold it open.
    subprocess.run([program("wine"), "wineboot"], env=environment, check=True, **quiet)
    with subprocess.Popen(
        [program("wine"), *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        cwd=ROOT,
    ) as process:
        process.stdin.close()
        while output := process.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    return process.returncode


def install_python() -> None:
    if in_wine("winecfg", "-v", "win10"):
        sys.exit("Wine could not be set to act as Windows 10.")
    create = [program("micromamba"), "create", "--yes", "--quiet", "--platform", "win-64"]
    places = ["--root-prefix", FOLDER / "mamba", "--prefix", PYTHON.parent]
    subprocess.run([*create, *places, "-c", "conda-forge", f"python={VERSION}"], check=True)
    # micromamba puts pip where Linux would have it, and Wine would then take "lib" for "Lib".
    shutil.rmtree(PYTHON.with_name("lib"), ignore_errors=True)


def add_random_numbers() -> None:
    """Packages written in Rust load a library that Wine 8 lacks, for one function."""
    library = DRIVE / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        exports = FOLDER / "bcryptprimitives.def"
        exports.write_text("EXPORTS ProcessPrng=advapi32.SystemFunction036\n")
        link = [program("ld"), "-mi386pep", "--dll", "--entry=0"]
        subprocess.run([*link, "--output", library, exports], check=True)


def install_packages() -> None:
    """uv fetches the wheels from outside Wine. pip, inside it, then makes kimi-tui.exe."""
    install = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable]
    system = ["--python-platform", "windows", "--python-version", VERSION]
    target = ["--target", PYTHON.parent / "Lib" / "site-packages", "--link-mode", "copy"]
    wanted = ["-r", ROOT / "pyproject.toml", "--all-extras", "pip", "editables"]
    subprocess.run([*install, *system, *target, *wanted], check=True)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-warn-script-location"]
    if in_wine(PYTHON, "-m", "pip", "--isolated", "install", "--quiet", *offline, "-e", "."):
        sys.exit("kimi-tui could not be installed under Wine.")


def main() -> int:
    ready = FOLDER / "packages-ready"
    if not ready.exists() or ready.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        if not PYTHON.exists():
            install_python()
        add_random_numbers()
        install_packages()
        ready.touch()
    # Wine is slow, and on Windows one test that times out ends the whole run.
    return in_wine(PYTHON, "-m", "pytest", "--timeout=900", *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
