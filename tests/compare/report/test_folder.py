"""Nothing of the user's is lost, and nothing of an earlier result stays."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from analytic import InputError
from compare.report.folder import write_files


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def test_only_our_own_untouched_files_are_replaced_or_removed(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_files(tmp_path, {"report.json": b"1", "draws.nc": b"1", "predictions.csv": b"1"})
    (tmp_path / "predictions.csv").write_text("edited")
    write_files(tmp_path, {"report.json": b"2"})
    kept = {"notes.txt": b"mine", "predictions.csv": b"edited", "report.json": b"2"}
    assert contents(tmp_path) == kept
    for name in ("notes.txt", "predictions.csv"):
        with pytest.raises(InputError, match="would be lost"):
            write_files(tmp_path, {"report.json": b"3", name: b"3"})
    assert contents(tmp_path) == kept


def test_an_interrupted_save_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    earlier = {"report.json": b"1", "report.html": b"1"}
    write_files(tmp_path, earlier)
    write = Path.write_bytes

    def interrupted(path, content):
        if path.name == "report.html":
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, dict.fromkeys(earlier, b"2"))
    assert contents(tmp_path) == earlier
    assert not list(tmp_path.glob(".writing*"))


def test_saves_at_the_same_time_do_not_mix(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda i: write_files(tmp_path, dict.fromkeys(("report.json", "report.html"), bytes([i]))), range(8)
            )
        )
    assert len(set(contents(tmp_path).values())) == 1


@pytest.mark.parametrize(("first", "second"), [("fit.json",) * 2, ("fit.json", "report.json")])
def test_a_result_replaces_all_of_the_one_before(first, second, tmp_path):
    write_files(tmp_path, {first: b"1", "predictions.csv": b"1", "study-data.parquet": b"1"})
    write_files(tmp_path, {second: b"2"})
    assert contents(tmp_path) == {second: b"2"}


def test_what_a_killed_save_left_is_cleared_but_not_a_users_folder(tmp_path):
    left = {".writing-a": ".conjugacy.json", ".writing-b": "report.html", ".writing-notes": "chapter.txt"}
    for name, file in left.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / file).touch()
    write_files(tmp_path, {"report.json": b"1"})
    assert [path.name for path in tmp_path.glob(".writing*")] == [".writing-notes"]
