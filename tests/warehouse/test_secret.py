import subprocess

import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.secret import VARIABLE, load_secret


@pytest.fixture(autouse=True)
def no_variable(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)


def test_each_project_keeps_a_secret_of_its_own(tmp_path):
    one, again, other = (load_secret(tmp_path / name).keyed("1234") for name in ("a", "a", "b"))
    assert one == again != other


def test_git_leaves_the_secret_out_without_a_line_in_the_projects_gitignore(tmp_path):
    load_secret(tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_the_variable_stands_in_for_the_file(tmp_path, monkeypatch):
    expected = load_secret(tmp_path / "a").keyed("1234")
    monkeypatch.setenv(VARIABLE, (tmp_path / "a/private/secret").read_text())
    assert load_secret(tmp_path / "b").keyed("1234") == expected
    assert not (tmp_path / "b").exists()


def test_a_secret_saved_by_another_editor_is_the_same(tmp_path):
    expected, path = load_secret(tmp_path).keyed("1234"), tmp_path / "private/secret"
    path.write_bytes(f" {path.read_text().strip()}\r\n".encode("utf-8-sig"))
    assert load_secret(tmp_path).keyed("1234") == expected


def test_a_short_secret_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, "hunter2")
    with pytest.raises(InputError, match="SONOFORGE_SECRET holds 7 characters"):
        load_secret(tmp_path)
