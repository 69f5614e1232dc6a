"""`arena play --web` in Chromium."""

import itertools
import json
import signal
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

import arena
from arena.hints import hint
from arena.narration import city_name, scenes
from arena.referee import is_forced
from powergrid import Bid, Build, Buy, Offer, Pass, Phase, PlaceTrust, Run, Scrap
from support.cli import Command

TASKS = {
    Phase.SETUP: "trust",
    Phase.AUCTION: "offer",
    Phase.RESOURCES: "buy",
    Phase.BUILDING: "build",
    Phase.BUREAUCRACY: "run",
}
SEEDS = {2: 107, 4: 24}  # in these, seat 0 scraps a plant and chooses what a hybrid burns
WON = 4  # of three, seat 0 wins by its last builds, after a rival has made the round the last


@contextmanager
def game_in(page, folder, bots, seed, *options):
    words = ["play", "human", *bots, "--seed", seed, "--quiet", *options, "--web", "127.0.0.1:0"]
    with closing(Command(folder, *words)) as command:
        page.goto(command.says(r"http://127.0.0.1:\d+/")[0])
        page.locator(".turn").wait_for()
        page.get_by_label("Pace").select_option("instant")
        yield command
        page.goto("about:blank")
    page.problems[:] = [each for each in page.problems if "net::ERR_" not in each]


def asked(page, task):
    page.locator(f'main[data-task="{task}"]:not([aria-busy])').wait_for()


def decisions(record):
    """The moves of seat 0 that the page asks for, with the task and the position."""
    drafting = False
    for scene in scenes(record):
        state, move = scene.before, scene.turn.move
        if scene.turn.seat == 0 and (drafting or not is_forced(state, state.legal_moves())):
            task = "bid" if state.auction else "scrap" if state.scrapping else TASKS[state.phase]
            yield task, state, move
        drafting = isinstance(move, Buy | Build) and scene.after.deck == state.deck


def by_mouse(page, state, move):
    """On the map, the market and the tracks, where they can be clicked."""
    match move:
        case PlaceTrust(city) | Build(city):
            if isinstance(move, Build):
                price = page.locator(f'[data-city="{city}"] .price').text_content()
                assert int(price) == state.cost(move)
            page.click(f'[data-city="{city}"] .pg-slot')
        case Buy(fuel, count):
            for _ in range(count):
                page.click(f'[data-track="{fuel}"]')
        case Offer(plant, bid):
            page.click(f'.current [data-plant="{plant}"]')
            if len(state.active) > 1:
                page.get_by_label("Your bid").fill(str(bid))
            page.click(".primary")
        case Bid(amount):
            page.get_by_label("Your bid").fill(str(amount))
            page.click(".primary")
        case Pass() if state.phase != Phase.BUREAUCRACY:
            page.click(".pass")
        case _:
            plants = [move.plant] if isinstance(move, Scrap) else getattr(move, "plants", [])
            for button in page.locator("button[data-plant]").all():
                wanted = int(button.get_attribute("data-plant")) in plants
                pressed = button.get_attribute("aria-pressed") == "true"
                if wanted != pressed and (wanted or not isinstance(move, Scrap)):
                    button.click()
            if getattr(move, "gas", None) is not None:
                page.click(f'[data-way="{move}"]')
            page.click(f'.primary[data-play="{move}"]')


def tab_to(page, selector):
    for _ in range(60):
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {selector}")


class Hinted(arena.Bot):
    def act(self, view):
        return hint(view).move


def by_keyboard(page, state, move):
    """Make the hinted move."""
    page.keyboard.press("h")
    expect(page.locator(".notice")).to_have_text(f"Hint: {hint(state.view()).words}")
    match move:
        case Pass() | Run():
            page.keyboard.press("p")
            return
        case Offer(plant, _):
            tab_to(page, f'button[data-plant="{plant}"]')
            page.keyboard.press("Enter")
            tab_to(page, ".primary")
        case Bid(amount):
            page.keyboard.press("Shift+Tab")
            page.keyboard.type(str(amount))
        case Buy(fuel, count):
            expect(page.locator(f'[data-play="buy 1 {fuel}"]')).to_be_focused()
            for _ in range(count):
                page.keyboard.down("Enter")
                page.keyboard.down("Enter")  # It is held.
                page.keyboard.up("Enter")
            return
        case Build():
            expect(page.locator(f'[data-play="{move}"]')).to_be_focused()
            page.keyboard.press("Enter")  # The next press is one too many.
            page.locator("main:not([aria-busy])").wait_for()
        case _:
            expect(page.locator(f'[data-play="{move}"]')).to_be_focused()
    page.keyboard.press("Enter")


def shows_result(page, record):
    asked(page, "over")
    for number, seat in enumerate(record.seats):
        row = page.locator(f'[data-seat="{number}"]')
        expect(row.locator(".money")).to_have_text(str(seat.money))
        expect(row.locator(".tag")).to_contain_text(str(seat.place))


@pytest.mark.parametrize("seats", [2, 4])
def test_a_whole_game_by_clicks_is_the_game_that_those_moves_make(page, tmp_path, seats):
    record = arena.play(["greedy"] * seats, seed=SEEDS[seats])
    moves = list(decisions(record))
    assert any(isinstance(move, Scrap) for *_, move in moves)
    assert any(isinstance(move, Run) and move.gas is not None for *_, move in moves)
    with game_in(page, tmp_path, ["greedy"] * (seats - 1), SEEDS[seats]) as command:
        for task, state, move in moves:
            asked(page, task)
            by_mouse(page, state, move)
        shows_result(page, record)
        expect(page.locator(".verdict")).to_contain_text(" wins ")
        command.says(f"Result after {record.rounds} rounds")
        expect(page.locator(".moves .part", has_text="Auction")).to_have_count(record.rounds)


def test_a_game_by_keyboard_and_hints_and_then_another(page, tmp_path):
    league = 'bots = [{ name = "greedy" }, { name = "miser" }]\n[rules]\nmax_rounds = 2\n'
    (tmp_path / "short.toml").write_text(league)
    record = arena.play([Hinted, "greedy"], seed=5, max_rounds=2)
    moves, seconds = list(decisions(record)), itertools.count(1)
    assert {"trust", "offer", "buy", "build", "run"} <= {task for task, *_ in moves}
    page.clock.set_fixed_time(next(seconds))
    options = "--league", "short.toml", "--board", "europe"
    with game_in(page, tmp_path, ["greedy"], 5, *options) as command:
        page.get_by_label("Pace").focus()
        for (before, *_), (task, state, move) in itertools.pairwise([("",), *moves]):
            asked(page, task)
            if (before, task) == ("buy", "build"):
                page.keyboard.press("p")
                expect(page.locator(".notice")).to_contain_text("This is a new decision")
            page.clock.set_fixed_time(next(seconds))
            by_keyboard(page, state, move)
        shows_result(page, record)
        said = page.locator(".verdict").text_content()
        expect(page.get_by_role("link", name="Save the replay")).to_have_attribute(
            "href", saved := "replay.html?game=1"
        )
        tab_to(page, "[data-act=again]")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("Game 2")
        expect(page.locator(".status .round")).to_have_text("Round 1")
        with page.expect_download() as download:
            page.get_by_role("link", name="save", exact=True).click()
        assert download.value.url.endswith(saved)
        download.value.save_as(file := tmp_path / "game.html")
        command.process.send_signal(signal.SIGINT)
        assert command.process.wait(60) == 130
        assert "Traceback" not in command.output
    page.goto(f"{file.as_uri()}#/games/1?move=9999")
    expect(page.locator(".verdict")).to_have_text(said)


def test_a_game_from_a_position_is_thrown_away_and_reviewed(page, tmp_path):
    record = arena.play(["greedy"] * 3, seed=WON)
    builds = [(state, move) for task, state, move in decisions(record) if task == "build"]
    start = next(state for state, _ in builds if state.round == record.rounds)
    (tmp_path / "late.json").write_text(json.dumps(start.to_dict()))
    with game_in(page, tmp_path, [], 1, "--from", "late.json"):
        asked(page, "build")
        page.click(".pass")
        page.get_by_role("link", name="Review my game").click()
        expect(page.locator(".graph path")).to_have_count(3)
        expect(page.locator(".advice")).to_contain_text("human builds nothing. It was better to")
        expect(page.locator(".pg-map .better").first).to_be_visible()
        page.get_by_role("link", name="Back to the game").click()
        page.get_by_role("button", name="Play again").click()
        expect(page.locator("h1")).to_contain_text("Game 2")
        expect(page.locator(".purse b")).to_have_text(str(start.player().money))


def test_a_phone_takes_back_resumes_and_hears_why_not(page, tmp_path):
    page.set_viewport_size({"width": 375, "height": 553})
    notice, purse = page.locator(".notice"), page.locator(".purse b")
    with game_in(page, tmp_path, ["greedy"] * 2, 1):
        for task, state, move in decisions(arena.play(["greedy"] * 3, seed=1)):
            asked(page, task)
            if task == "build":
                break
            if task == "offer":
                page.locator(".future .plant").first.click()
                expect(notice).to_contain_text("is not in the current market")
                expect(notice).to_be_in_viewport(ratio=1)
                page.keyboard.press("p")
                expect(notice).to_have_text("Everyone must buy a plant in round 1.")
            by_mouse(page, state, move)
        money, name = state.player().money, city_name(state.board, move.city)
        page.click(f'.city[data-play="{move}"]')
        expect(purse).to_have_text(str(money - state.cost(move)))
        expect(page.locator(".income [aria-current] b")).to_have_text(str(state.income(1)))
        page.reload()
        page.click(f'[data-city="{move.city}"] .pg-slot')
        expect(notice).to_have_text(f"You already have a generator in {name}.")
        expect(notice).to_be_in_viewport(ratio=1)
        pane, corner = page.locator(".pane"), "(pane) => [pane.scrollLeft, pane.scrollTop]"
        pane.evaluate("(pane) => pane.scrollTo(0, 0)")
        other = page.context.new_page()
        other.goto(page.url)
        other.get_by_role("button", name="Take back").click()
        other.close()
        expect(purse).to_have_text(str(money))
        expect(page.locator(f'[data-city="{move.city}"] [data-pg-owner]')).to_have_count(0)
        assert pane.evaluate(corner) == [0, 0]
        for width, height in ((375, 553), (390, 760), (760, 360)):
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            expect(page.locator(".map")).to_be_in_viewport(ratio=1)
            expect(page.locator(".actions")).to_be_in_viewport(ratio=1)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
