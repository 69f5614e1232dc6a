import csv
import io
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.errors import InputError
from arena.reports import imported
from arena.reports.imported import read_results
from arena.reports.standings import defuse, restore, write_csv
from arena.terminal.tables import notes

CLEAN = """\
game,deal,bot,place
1,1,ann,1
1,1,Zoë,2
1,1,bo,2
2,1,bo,1
2,1,ann,2
3,2,Zoë,1
3,2,ann,2
"""


def rate(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        rater, bots = read_results(path)
    return rater.standings(bots)


def test_a_place_of_0_is_not_taken_for_a_win_in_silence(tmp_path):
    (tmp_path / "a.csv").write_text("game,bot,place\n1,a,1\n1,b,0\n")
    said = []
    read_results(tmp_path / "a.csv", said.append)
    assert "place 0 is taken for the winner's" in said[0]


def test_a_clean_file():
    rows = {row.name: (row.games, row.win_rate, row.mean_place) for row in rate(CLEAN).bots}
    assert rows == {"ann": (3, 0.3333, 1.6667), "Zoë": (2, 0.5, 1.5), "bo": (2, 0.5, 1.5)}


VARIANTS = {
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252 with semicolons": ("sep=;\n" + CLEAN.replace(",", ";")).encode("cp1252"),
    "a title and empty rows": "Winter league,,,\n\n" + CLEAN.replace("\n2,", "\n,,,\n\n2,"),
    "capitals and spaces": CLEAN.replace("game,deal,bot", "Game,DEAL,Bot").replace(",", " , "),
    "decimal places": CLEAN.replace(",1\n", ",1.0\n").replace(",2\n", ',"2,00"\n'),
    "ordinals": CLEAN.replace(",1\n", ",1st\n").replace(",2\n", ",=2\n"),
    "another Unicode form": CLEAN.replace("ë", "e\u0308", 1),
    "an index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.split())),
    "sorted by bot": "\n".join([CLEAN.split()[0], *sorted(CLEAN.split()[1:], key=lambda s: s[4:])]),
    "Player and Rank": CLEAN.replace("game,deal,bot,place", "Game,Deal,Player,Rank"),
    "game_id and players": CLEAN.replace("game,deal,bot", "game_id,deal,players"),
    "an unnamed deal": CLEAN.replace("3,2,", "3,,"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_files_as_people_save_them(name):
    assert rate(VARIANTS[name]) == rate(CLEAN)


def test_games_of_one_deal_count_as_one_piece_of_evidence():
    rows = [f"{g},{g // 4},a,{g // 4 % 2}\n{g},{g // 4},b,0.5\n" for g in range(400)]
    shared, apart = (rate(f"game,{d},bot,place\n" + "".join(rows)).bots[0] for d in ("deal", "x"))
    assert (shared.high - shared.elo) / (apart.high - apart.elo) == pytest.approx(2, rel=0.03)


def test_versions_are_rated_apart():
    table = rate("game,bot,place,version\n1,a,1,x\n1,b,2,z\n2,a,2,y\n2,b,1,z\n")
    assert [row.name for row in table.bots] == ["a@x", "b", "a@y"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("", "it is empty"),
        (CLEAN.replace("place", "score"), "no column called place"),
        (CLEAN.replace("deal", "bot"), "line 1: two columns are called bot"),
        ("Title\n\n" + CLEAN.replace("bo,1", "bo,first"), "line 7: the place 'first'"),
        (CLEAN.replace("bo,1", "bo,nan"), "line 5: the place 'nan'"),
        (CLEAN.replace("2,1,bo,1", "\n\n2,1,,1"), "line 7: it has no bot"),
        (CLEAN.replace("bo,1", "bo, jr,1"), "line 5: it has 5 cells.*double quotes"),
        (CLEAN.replace("bo,1", "Bo,1"), "line 5: is 'Bo' the same bot as 'bo'"),
        (CLEAN.replace("2,1,bo", "2,9,bo"), "line 6: game '2' is in two deals"),
        (CLEAN + "4,4,ann,1\n", "line 9: a game needs 2 to 200 rows"),
        (
            "date,game,bot,place\n"
            + "".join(
                f"{day},Power Grid,{'abc'[(day + n) % 3]},{n + 1}\n"
                for day in range(3)
                for n in range(3)
            ),
            "line 2: game 'Power Grid' has 3 first places and 3 second ones. Is it several",
        ),
        ("game,bot,place\nx,a,1\nx,b,2\nx,b,1\nx,a,2\n", "2 first places"),
        ("game,bot,place\n1,a,17\n1,b,12\n", "line 2: .* 2 players.* look like scores"),
        (CLEAN + "4,4,ann,0\n4,4,bo,3\n", "line 10: .* look like scores"),
        (CLEAN + CLEAN, "line 9: the header comes again"),
        (CLEAN.replace("deal", "seat"), "line 3: game '1' has seat 1 twice"),
        (CLEAN.replace("bo,1", "b" * 201 + ",1"), "line 5: a name is longer than the limit"),
        (CLEAN.replace("bo,1", '"bo,1') + "x" * 200_000, "quotation mark"),
        ("game,bot,place\n" + "".join(f"{n // 2},{n},1\n" for n in range(4002)), "limit is 4,000"),
        (b"PK\x03\x04....", "Save it as CSV"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_refusal_names_the_line_and_the_cause(data, words):
    with pytest.raises(InputError, match=words):
        rate(data)


@pytest.mark.slow
def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(imported.MAX_FILE_SIZE + 1)
    with pytest.raises(InputError, match="limit of 1 GB"):
        read_results(tmp_path / "huge.csv")
    monkeypatch.setattr(imported, "MAX_ROWS", 6)
    with pytest.raises(InputError, match="limit of 6 rows"):
        rate(CLEAN)


PIECES = [*(bytes([byte]) for byte in b',;\t"\n\r \x00\xff1a.-'), b"game", b"\xff\xfe", b"1e999"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 4), st.sampled_from(PIECES))))
def test_any_file_gives_a_table_or_our_own_error(edits):
    data = bytearray(CLEAN.encode())
    for at, length, piece in edits:
        data[at : at + length] = piece
    with suppress(InputError):
        assert all(row.elo is None or row.low < row.high for row in rate(bytes(data)).bots)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("=+-@';\t\n \"a,"))
def test_no_cell_is_a_formula_and_the_text_comes_back(text):
    write_csv(file := io.StringIO(), [["x", text]])
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(file.getvalue()), delimiter=delimiter):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    assert restore(defuse(text)) == text.replace("\t", r"\t").replace("\n", r"\n")


def test_numbers_are_left_as_numbers():
    write_csv(file := io.StringIO(), [[-12.5, "-12.5", None, True]])
    assert file.getvalue() == "-12.5,'-12.5,,true\n"


@pytest.mark.parametrize("places", ["1123", "1122", "1133", "1111"])
def test_ties_are_rated_however_they_are_numbered(places):
    rows = "".join(f"1,{bot},{place}\n" for bot, place in zip("abcd", places, strict=True))
    assert rate(f"game,bot,place\n{rows}").games == 1


def test_a_high_place_beside_a_winner_is_no_score():
    table = rate("game,bot,place\n1,a,99\n1,b,1\n1,c,2\n")
    assert [row.name for row in table.bots] == ["b", "c", "a"]


def test_a_letter_far_down_a_large_file_decides_its_encoding():
    rows = "".join(f"{game},ann,1\n{game},bo,2\n" for game in range(20_000))
    table = rate(f"game,bot,place\n{rows}x,Müller,1\nx,ann,2\n".encode("cp1252"))
    assert "Müller" in [row.name for row in table.bots]


def test_the_table_says_how_copies_of_a_bot_count():
    assert not any("Copies" in note for note in notes(rate(CLEAN)))
    assert any("Copies" in note for note in notes(rate(CLEAN + "3,2,ann,3\n")))
