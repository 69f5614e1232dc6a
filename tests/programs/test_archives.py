import random
import stat
import struct
import warnings
import zipfile

import pytest

from arena.errors import InputError
from arena.programs.unzip import Limits, unpack

LIMITS = Limits(packed=50_000, unpacked=100_000, entries=20)


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, data, *mode in files:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (mode[0] if mode else 0o644) << 16
            archive.writestr(entry, data, method)
    return path


def test_plain_files_arrive_with_plain_modes(tmp_path):
    files = [("./a/", ""), ("a/żółw.py", "x"), ("run", "y", 0o6777), ("__MACOSX/._run", "")]
    unpack(zipped(tmp_path / "a.zip", files), out := tmp_path / "out", LIMITS)
    found = {p.name: stat.S_IMODE(p.stat().st_mode) for p in out.rglob("*") if p.is_file()}
    assert found == {"żółw.py": 0o644, "run": 0o755}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ([("../x", "")], "out of its folder"),
        ([("a/../../x", "")], "out of its folder"),
        ([("/x", "")], "out of its folder"),
        ([("C:/x", "")], "out of its folder"),
        ([("a\\b", "")], "backslash"),
        ([("a\x1b[2J", "")], "control character"),
        ([("link", "x", stat.S_IFLNK)], "link"),
        ([("pipe", "", stat.S_IFIFO)], "special file"),
        ([("a", ""), ("a", "")], "both"),
        ([("Bot.py", ""), ("bot.py", "")], "both"),
        ([("A/x", ""), ("a/y", "")], "both"),
        ([("a", ""), ("a/b", "")], "both"),
        ([("a/" * 60 + "x", "")], "too long"),
        ([("a/" * 30 + "x", "")], "20 files"),
        ([(str(n), "") for n in range(21)], "20 files"),
        ([("small", "x"), ("bomb", "0" * 200_000)], "largest files are 'bomb'"),
        ([("noise", random.Random(1).randbytes(60_000))], "the limit is 48.8 KB"),
    ],
)
def test_what_is_refused_leaves_nothing(tmp_path, files, reason):
    with pytest.raises(InputError, match=f"^the upload cannot be unpacked: .*{reason}"):
        unpack(zipped(tmp_path / "a.zip", files), tmp_path / "out", LIMITS, "the upload")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_only_deflate_is_unpacked(tmp_path):
    archive = zipped(tmp_path / "a.zip", [("a", "x")], zipfile.ZIP_BZIP2)
    with pytest.raises(InputError, match="Deflate"):
        unpack(archive, tmp_path / "out", LIMITS)


def test_a_file_that_understates_its_size_is_refused(tmp_path):
    data = zipped(tmp_path / "a.zip", [("bomb", "0" * 200_000)]).read_bytes()
    (tmp_path / "a.zip").write_bytes(data.replace(struct.pack("<I", 200_000), struct.pack("<I", 9)))
    with pytest.raises(InputError, match="damaged"):
        unpack(tmp_path / "a.zip", tmp_path / "out", LIMITS)
    assert not (tmp_path / "out").exists()


def test_any_damage_is_a_refusal_or_harmless(tmp_path):
    data = zipped(tmp_path / "a.zip", [("a/bot.py", "x" * 500)]).read_bytes()
    refused = 0
    for place in range(len(data)):
        (tmp_path / "a.zip").write_bytes(data[:place] + b"\xff" + data[place + 1 :])
        try:
            unpack(tmp_path / "a.zip", out := tmp_path / str(place), LIMITS)
        except InputError:
            refused += 1
            assert not out.exists()
        else:
            assert {p.read_text() for p in out.rglob("*") if p.is_file()} <= {"x" * 500}
    assert refused > 50
