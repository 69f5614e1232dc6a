"""What a game in the browser offers, what it keeps to itself, and whom it obeys."""

import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import powergrid
from arena.hints import hint
from arena.web.choices import Draft, choices
from arena.web.game_data import Access
from arena.web.playing import Known, Session, is_own_name
from powergrid import Build, Buy, IllegalMove, Pass, Phase, parse_move
from powergrid_bots import Greedy
from support.cli import Command, arena, wait_until
from support.pages import data, fetch, post

SEED = 7_654_321_987_654_321
BROKEN = """\
from powergrid_bots import Greedy

class Broken(Greedy):
    def act(self, view):
        raise OSError("/home/ann/w.npz is gone")
"""


def positions(seats, seed, **rules):
    """Those of a game with some random moves in it."""
    state, dice = powergrid.new_game(seats, seed=seed, **rules), random.Random(seed)
    while not state.is_over:
        yield state.copy()
        legal = state.legal_moves()
        state.play(dice.choice(legal) if dice.random() < 0.2 else Greedy().act(state.view()))


@pytest.mark.parametrize(("seats", "board"), [(2, "europe"), (5, "north_america")])
def test_exactly_the_legal_moves_are_offered_and_the_rest_have_reasons(seats, board):
    for state in positions(seats, 3, board=board, discount_token=True):
        offered = choices(state)
        lists = (offered.get(key, []) for key in ("plants", "cities", "fuels", "options"))
        listed = [each for some in lists for each in some] + [offered.get("pass")]
        legal = {m for m in state.legal_moves() if not isinstance(m, Buy) or m.count == 1}
        assert {parse_move(c["move"]) for c in listed if c and "why" not in c} == legal
        for choice in (each for each in listed if each and "why" in each):
            assert "_" not in choice["why"]
            with pytest.raises(IllegalMove):
                state.copy().play(parse_move(choice["move"]))
        if offered["task"] == "run":
            me = state.player()
            state.play(parse_move(offered["options"][0]["move"]))
            assert state.player(me.seat).money == me.money + state.income(me.can_power)


def test_a_build_that_draws_a_card_is_final_and_says_so_beforehand():
    drawn = kept = 0
    for state in (s for seed in range(4) for s in positions(3, seed, remove_small_plants=True)):
        for move in [move for move in state.legal_moves() if isinstance(move, Build)][:1]:
            draft, after = Draft(state.view()), state.copy()
            [offer] = [each for each in choices(draft.state)["cities"] if each["move"] == str(move)]
            after.play(move)
            if after.deck.size < state.deck.size:
                drawn += 1
                assert offer["draws"]
                assert draft.add(move) == [move]
                assert draft.state.market == state.market
            else:
                kept += 1
                assert (offer["draws"], draft.add(move)) == (False, [])
                assert draft.state.view() == after.view()
                draft.take_back()
                assert draft.state.view() == state.view()
    assert drawn
    assert kept


def test_the_order_of_the_deck_changes_nothing_that_is_sent():
    def sent(state):
        session = Session()
        session.begin(state.view(), ["a", "b", "c"], [0, 1, 2], [Access.PUBLIC] * 3)
        with ThreadPoolExecutor(1) as referee:
            referee.submit(session.ask, state.view())
            game = wait_until(lambda: (news := session.news(Known()))["choices"] and news["game"])
            session.play(game, 0, state.legal_moves()[0])
            answers = [session.news(Known()), session.hint(game, 0)]
            session.close()
            session.play(game, 0, Pass())
        return json.dumps(answers).replace(game, "")

    view = next(s for s in positions(3, 1) if s.phase == Phase.BUILDING).view()
    one, other = view.sample(1), view.sample(2)
    assert one != other
    assert sent(one) == sent(other)


def test_the_game_answers_while_a_hint_is_sought(monkeypatch):
    session, state = Session(), powergrid.new_game(3, seed=1)
    session.begin(state.view(), ["a", "b", "c"], [0, 1, 2], [Access.PUBLIC] * 3)
    with ThreadPoolExecutor(2) as threads:

        def interrupted(view):
            threads.submit(session.set_pace, "fast").result(60)
            return hint(view)

        monkeypatch.setattr("arena.web.playing.hint", interrupted)
        threads.submit(session.ask, state.view())
        game = wait_until(lambda: (news := session.news(Known()))["choices"] and news["game"])
        try:
            advice = session.hint(game, 0)
        finally:
            session.close()
            session.play(game, 0, state.legal_moves()[0])
    assert parse_move(advice["move"]) in state.legal_moves()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("play")
    (folder / "broken.py").write_text(BROKEN)
    words = ["play", "human", "broken.py", "greedy", "--seed", SEED, "--web", "127.0.0.1:0"]
    with closing(Command(folder, *words)) as command:
        url = command.says(r"http://127.0.0.1:\d+/")[0]
        post(url, "pace", pace="instant")
        yield url


def decision(url):
    return wait_until(lambda: (news := data(url, "play"))["choices"] and news)


def test_no_other_site_can_move_or_watch(url):
    news = decision(url)
    action, move = f"move?game={news['game']}", news["choices"]["plants"][0]["move"]
    for status, headers in [
        (403, {"Origin": "http://other.example"}),
        (403, {"Origin": "http://127.0.0.1:1"}),
        (403, {"Origin": "null"}),
        (403, {"Sec-Fetch-Site": "same-site"}),
        (415, {"Content-Type": "text/plain"}),
        (400, {"Host": "rebound.example", "Origin": "http://rebound.example"}),
    ]:
        post(url, action, status, headers, turn=len(news["moves"]), move=move)
    fetch(f"{url}data/play/{action}", 405)
    fetch(f"{url}data/play", 403, headers={"Sec-Fetch-Site": "cross-site"})
    assert data(url, "play")["version"] == news["version"]
    assert all(map(is_own_name, ["192.0.2.1", "::1", "localhost", socket.gethostname().lower()]))


def test_a_wrong_or_late_request_changes_nothing(url):
    news = decision(url)
    action, turn = f"move?game={news['game']}", len(news["moves"])
    move = news["choices"]["plants"][0]["move"]
    assert "moved on" in post(url, action, turn=turn + 1, move=move)["refusal"]
    assert "moved on" in post(url, "move?game=earlier", turn=turn, move=move)["refusal"]
    assert "not a move" in post(url, action, turn=turn, move="\ud800")["refusal"]
    assert "out of place" in post(url, action, turn=turn, move="buy 1 coal")["refusal"]
    assert "under way" in post(url, f"again?game={news['game']}")["refusal"]
    post(url, action, 400, turn="0", move=move)
    post(url, action, 413, turn=turn, move="x" * 2000)
    for unfinished in ("replay.html", "data/replay", "data/review?seat=0"):
        fetch(f"{url}{unfinished}", 409)
    assert data(url, "play")["version"] == news["version"]


def test_a_whole_game_sends_no_seed_and_no_path(url):
    text = ""
    while not (news := data(url, "play"))["verdict"]:
        if news["choices"]:
            query, turn = f"?game={news['game']}&moves={len(news['moves'])}", len(news["moves"])
            advice = post(url, f"hint{query}", turn=turn)["hint"]["move"]
            text += json.dumps(post(url, f"move{query}", turn=turn, move=advice))
    text += json.dumps(news) + fetch(f"{url}replay.html") + fetch(f"{url}data/replay")
    assert "broken is placed last for a fault (crash)." in news["verdict"]
    secrets = [str(SEED), f"{SEED:x}", '"seed"', '"unseen"', "/home/ann"]
    assert [secret for secret in secrets if secret in text] == []


def test_a_bot_after_the_option_is_explained():
    assert "put this option last" in arena("play", "--web", "human", "greedy", status=2).stderr
