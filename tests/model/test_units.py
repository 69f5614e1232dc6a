import math

import pytest

from arena.model.keys import seconds, size


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (2, 2),
        (0.25, 0.25),
        ("2", 2),
        ("500ms", 0.5),
        (" 500\xa0MS ", 0.5),
        ("1,5 s", 1.5),
        ("0,125s", 0.125),
        (".5 seconds", 0.5),
        ("1m 30s", 90),
        ("1h", 3600),
        ("Off", math.inf),
    ],
)
def test_times(written, expected):
    assert seconds(written) == expected


@pytest.mark.parametrize(
    "written",
    [
        True,
        -1,
        math.nan,
        10**400,
        "",
        "-1s",
        "fast",
        "1 500 ms",
        "1,500ms",
        "1m30",
        "1e3",
        "25h",
        [],
    ],
)
def test_not_times(written):
    with pytest.raises(ValueError, match=r"write|limit|comma"):
        seconds(written)


@pytest.mark.parametrize(
    ("written", "megabytes"), [("256MB", 256), ("1.5 GiB", 1536), ("2g", 2048)]
)
def test_sizes(written, megabytes):
    assert size(written) == megabytes * 2**20


@pytest.mark.parametrize("written", [512, "512", "2KB", "lots", "99TB"])
def test_not_sizes(written):
    with pytest.raises(ValueError, match="with its unit"):
        size(written)
