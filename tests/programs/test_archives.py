import errno
import io
import random
import stat
import struct
import tarfile
import warnings
import zipfile
import zlib

import pytest

from arena.errors import ArenaError, InputError
from arena.programs import packing
from arena.programs.parse import parse_player
from arena.programs.store import Store
from arena.programs.unzip import Limits, mend_programs, unpack
from support.leagues import BOT

LIMITS = Limits(packed=50_000, unpacked=100_000, entries=20)


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, data, *mode in files:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (mode[0] if mode else 0o644) << 16
            archive.writestr(entry, data, method)
    return path


def tarred(path, files, mode="w:gz"):
    kinds = {stat.S_IFLNK: tarfile.SYMTYPE, stat.S_IFIFO: tarfile.FIFOTYPE}
    with tarfile.open(path, mode) as archive:
        for name, data, *bits in files:
            content = data if isinstance(data, bytes) else data.encode()
            entry = tarfile.TarInfo(name.replace("\\", "/"))
            entry.mode = stat.S_IMODE(bits[0]) if bits else 0o644
            if name.endswith("/"):
                entry.type = tarfile.DIRTYPE
            elif bits and bits[0] in kinds:
                entry.type, entry.linkname = kinds[bits[0]], data
            else:
                entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def listing(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in files}


either_kind = pytest.mark.parametrize("packed", [zipped, tarred])


@either_kind
def test_plain_files_arrive_with_plain_modes(tmp_path, packed):
    files = [("./a/", ""), ("a/żółw.py", "x"), ("run", "y", 0o6777), ("__MACOSX/._run", "")]
    unpack(packed(tmp_path / "a.zip", files), out := tmp_path / "out", LIMITS)
    found = {p.name: stat.S_IMODE(p.stat().st_mode) for p in out.rglob("*") if p.is_file()}
    assert found == {"żółw.py": 0o644, "run": 0o755}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ([("../x", "")], "out of its folder"),
        ([("a/../../x", "")], "out of its folder"),
        ([("/x", "")], "out of its folder"),
        ([("C:/x", "")], "out of its folder"),
        ([("..\\b", "")], "out of its folder"),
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
@either_kind
def test_what_is_refused_leaves_nothing(tmp_path, packed, files, reason):
    with pytest.raises(InputError, match=f"^the upload cannot be unpacked: .*{reason}"):
        unpack(packed(tmp_path / "a.zip", files), tmp_path / "out", LIMITS, "the upload")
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


@either_kind
def test_any_damage_is_a_refusal_or_harmless(tmp_path, packed):
    data = packed(tmp_path / "a.zip", [("a/bot.py", "x" * 500)]).read_bytes()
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


@either_kind
def test_what_a_bot_is_without_anyway_refuses_nothing(tmp_path, packed):
    environment = [("my/env/pyvenv.cfg", ""), ("my/env/bin/python", "python3", stat.S_IFLNK)]
    environment += [(f"my/env/lib/m{number}.py", "0" * 2000) for number in range(100)]
    litter = [("/", ""), ("my/bot.py:Zone.Identifier", ""), ("my/.git/A", ""), ("my/.git/a", "")]
    links = [("my/node_modules/.bin/tsc", "../tsc", stat.S_IFLNK)]
    files = [("my\\bot.py", ""), ("my/at 12:30.txt", ""), *environment, *litter, *links]
    unpack(packed(tmp_path / "a", files), tmp_path / "out", LIMITS)
    assert listing(tmp_path / "out") == {"my/bot.py", "my/at 12:30.txt"}


def test_an_environment_in_the_bots_own_folder_leaves_the_bot(tmp_path):
    files = [("my/pyvenv.cfg", ""), ("my/Lib/x.py", ""), ("my/bot.py", ""), ("my/data/w", "")]
    unpack(zipped(tmp_path / "a", files), tmp_path / "out", LIMITS)
    assert listing(tmp_path / "out") == {"my/bot.py", "my/data/w"}


@pytest.mark.parametrize(("packed", "mode"), [(zipped, 0), (tarred, 0o666)])
def test_programs_from_windows_can_run(tmp_path, packed, mode):
    files = {"bot.toml": "a\r\n", "run": "#!/bin/sh\r\n./bot\r\n", "bot": "\x7fELF\0\r\n"}
    unpack(packed(tmp_path / "a", [(*f, mode) for f in files.items()]), tmp_path / "out", LIMITS)
    mend_programs(tmp_path / "out")
    found = {p.name: (p.read_bytes(), p.stat().st_mode & 0o777) for p in tmp_path.glob("out/*")}
    assert found == {
        "bot.toml": (b"a\r\n", 0o644),
        "run": (b"#!/bin/sh\n./bot\n", 0o755),
        "bot": (b"\x7fELF\0\r\n", 0o755),
    }


@pytest.mark.parametrize(("stale", "name"), [(False, "żółw.txt"), (True, "zolw.txt")])
def test_a_name_in_the_unicode_path_field(tmp_path, stale, name):
    entry = zipfile.ZipInfo("zolw.txt")
    field = struct.pack("<BI", 1, zlib.crc32(b"zolw.txt") + stale) + "żółw.txt".encode()
    entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(entry, "")
    unpack(tmp_path / "a.zip", tmp_path / "out", LIMITS)
    assert listing(tmp_path / "out") == {name}


def test_a_tar_file_is_bounded_before_it_is_read(tmp_path):
    archive = tarred(tmp_path / "a", [(".git/bomb", "0" * 5_000_000)])
    with pytest.raises(InputError, match=r"over the limit of 97\.7 KB"):
        unpack(archive, tmp_path / "out", LIMITS)


def test_a_hard_link_in_a_tar_file_is_a_copy(tmp_path):
    (tmp_path / "a").write_text("x")
    (tmp_path / "b").hardlink_to(tmp_path / "a")
    with tarfile.open(tmp_path / "both.tar", "w") as archive:
        archive.add(tmp_path / "a", "a")
        archive.add(tmp_path / "b", "b")
    unpack(tmp_path / "both.tar", tmp_path / "out", LIMITS)
    assert [path.read_text() for path in tmp_path.glob("out/*")] == ["x", "x"]


@pytest.mark.parametrize(
    ("name", "packed"), [("ohm.zip", zipped), ("ohm.TAR.GZ", tarred), ("ohm.tgz", tarred)]
)
def test_an_archive_is_one_bot_on_a_command_line_and_as_an_upload(tmp_path, name, packed):
    archive = packed(tmp_path / name, [("my\\main.py", BOT), ("my\\w.txt", "1")])
    named = parse_player(archive)
    assert (named.name, named.sandbox, named.program.file) == ("ohm", True, "main.py")
    uploaded = packing.read(archive, name, Store(tmp_path / "store"), 2**20)
    assert uploaded.version == named.version


def test_a_quick_upload_compresses_all_but_what_would_hardly_shrink(tmp_path):
    noise = random.Random(1).randbytes(2**22)
    contents = {"weights": noise, "table": noise[: 2**20] + bytes(2**22), "bot.py": b"pass\n"}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    files = {name: packing.Packed(tmp_path / name, len(data)) for name, data in contents.items()}
    for quick, expected in ((True, ["weights"]), (False, [])):
        packing.pack(files, packed := io.BytesIO(), quick=quick)
        with zipfile.ZipFile(packed) as archive:
            assert {name: archive.read(name) for name in files} == contents
            kinds = {entry.filename: entry.compress_type for entry in archive.infolist()}
        assert [name for name in files if kinds[name] == zipfile.ZIP_STORED] == expected


def test_a_full_disk_is_not_the_fault_of_an_upload(tmp_path, monkeypatch):
    def fill(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    archive = zipped(tmp_path / "a.zip", [("bot.py", BOT)])
    monkeypatch.setattr("shutil.copyfileobj", fill)
    with pytest.raises(ArenaError, match="No space left") as failure:
        packing.read(archive, "a.zip", Store(tmp_path / "store"), 2**20)
    assert not isinstance(failure.value, InputError)
    assert not (tmp_path / "unpacked").exists()
