"""The tests never touch the developer's own files."""

import ntpath
from pathlib import PureWindowsPath

import pytest
from platformdirs.windows import get_win_folder

from tests.support.home import Home, user_folders


def test_the_folders_of_windows_are_moved_too(monkeypatch):
    root = PureWindowsPath("C:/scratch")
    with monkeypatch.context() as windows:
        for name, value in user_folders(root).items():
            windows.setenv(name, str(value))
        found = [get_win_folder("CSIDL_LOCAL_APPDATA"), get_win_folder("CSIDL_APPDATA")]
        found.append(ntpath.expanduser("~"))
    assert all(PureWindowsPath(path).is_relative_to(root) for path in found)


@pytest.mark.parametrize(
    "variable", ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "KIMI_TUI_CONFIG"]
)
def test_a_path_outside_the_temporary_folder_stops_the_run(tmp_path, monkeypatch, variable):
    for name in (variable, "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / ".." / "elsewhere"))
    with pytest.raises(pytest.exit.Exception, match="elsewhere"):
        Home(tmp_path)
