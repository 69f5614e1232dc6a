"""The games that `search` learns from. Each function is one task, and depends only on its seed."""

import math
import random
from collections import defaultdict

import numpy as np

from powergrid import Bid, Phase
from powergrid_bots.planning.plants import Showroom
from powergrid_bots.planning.turns import PASS
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.auction_menus import AuctionMenus
from powergrid_bots.searching.choices import Choice, choices
from powergrid_bots.searching.menu import Menu
from powergrid_bots.searching.network import Layers, Network
from powergrid_bots.searching.playouts import Playouts, styles
from powergrid_bots.searching.policy import Policy, menu_for
from powergrid_bots.searching.rivals import Rivals
from powergrid_bots.searching.simulation import UNASKED, Simulation

from .deals import deal
from .fitting import Examples
from .positions import Positions, Recorder

PLANNERS = 0.2  # the share of seats that play as a planner, once there is a policy
SLIPS = 0.04  # the share of turns that are picked by lot, so that the menus vary
FORKS = {Phase.AUCTION: 0.12, Phase.RESOURCES: 0.05, Phase.BUILDING: 0.12}  # shares of turns
FORK_SPREAD = 0.05  # a turn that the policy scores so much lower is e times less likely in a fork
ASKED = 0.4  # the share of turns that the search is asked about
BID_SPREAD = 6  # Elektro by which limits vary, so that it is also asked about high prices

Networks = dict[str, Layers]


def play_games(networks: Networks, seats: int, count: int, seed: int) -> Positions:
    """Quick games with forks, and how they ended: what the prospects are fitted to."""
    rng, policy, recorder = random.Random(seed), _policy(networks), Recorder()
    for _ in range(count):
        game = _new_game(seats, policy, rng)
        state = game.state
        while not state.is_over:
            current, forks = state.round, []
            while not state.is_over and state.round == current:
                if rng.random() >= FORKS.get(state.phase, 0):
                    game.play_turn()
                elif (fork := _play_and_fork(game, policy, rng)) is not None:
                    forks.append(fork)
            recorder.end_round(game, forks)
    return recorder.positions()


def ask_the_search(
    networks: Networks, seats: int, count: int, seed: int
) -> dict[tuple[str, int], Examples]:
    """Menus from quick games, with the search's score for every turn: what the policy is fitted to.

    Each menu gets one deck, since the fit averages out luck better over many menus than over
    many decks. They are grouped by kind and by length.
    """
    rng, policy = random.Random(seed), _policy(networks)
    playouts = Playouts(Network(networks["prospects"]), policy)
    found: dict[tuple[str, int], list[tuple[Menu, list[float]]]] = defaultdict(list)

    def ask(game: Simulation, menu: Menu, choices: list[Choice]) -> None:
        view, deck, rivals = game.state.view(), rng.getrandbits(48), Rivals()
        scores = [last for _, last in playouts.scores(view, choices, deck, rivals, deep=False)]
        found[menu.kind, len(scores)].append((menu, scores))

    for _ in range(count):
        game = _new_game(seats, policy, rng)
        state, survey = game.state, game.survey
        limits = [UNASKED] * seats
        while (seat := state.to_move) is not None:
            firm, moves, auction = survey.firms[seat], state.legal_moves(), state.auction
            if auction is None:
                limits = [UNASKED] * seats
                menu = menu_for(survey, firm, moves) if rng.random() < ASKED else None
                if menu is not None and len(menu.turns) > 1:
                    ask(game, menu, [Choice(turn) for turn in menu.turns])
                if rng.random() < SLIPS:
                    _slip(game, rng)
                else:
                    game.play_turn()
            elif isinstance(bid := moves[0], Bid):
                showroom, card = Showroom(survey), survey.box.card(auction.plant)
                fresh = limits[seat] == UNASKED
                if fresh:
                    limit = game.limit(seat, showroom, card.number, bid.amount)
                    limits[seat] = max(0, round(int(limit) + rng.gauss(1, BID_SPREAD)))
                if rng.random() < (ASKED if fresh else ASKED / 2):
                    menus = AuctionMenus(survey, firm, showroom)
                    if menus.wants(card):
                        menu = menus.bids(card, bid.amount, menus.buyer.limit(card.number))
                        win = [bid, *[PASS] * (len(auction.bidders) - 1)]
                        ask(game, menu, [Choice([PASS]), Choice(win)])
                game.play([bid if bid.amount <= limits[seat] else PASS])
            else:
                game.play([PASS])
    return {key: _examples(menus) for key, menus in found.items()}


def meet_planners(networks: Networks, seats: int, count: int, seed: int) -> list[tuple[int, ...]]:
    """The places in games between the policy, which is listed first, and planners."""
    rng, policy, places = random.Random(seed), _policy(networks), []
    for number in range(count):
        own = number % seats
        table = [policy if seat == own else None for seat in range(seats)]
        game = Simulation(deal(seats, rng.getrandbits(32)), [Weights()] * seats, table)
        game.play_out()
        by_seat = game.state.result().places
        places.append(by_seat[own:] + by_seat[:own])
    return places


def _policy(networks: Networks) -> Policy | None:
    if "offer" not in networks:
        return None
    return Policy({name: Network(layers) for name, layers in networks.items()})


def _new_game(seats: int, policy: Policy | None, rng: random.Random) -> Simulation:
    table = [None if rng.random() < PLANNERS else policy for _ in range(seats)]
    weights = [Weights() if each else rng.choice(styles()) for each in table]
    return Simulation(deal(seats, rng.getrandbits(32)), weights, table)


def _play_and_fork(
    game: Simulation, policy: Policy | None, rng: random.Random
) -> Simulation | None:
    """Play a turn. Returns a copy in which the turn was another that the search might try."""
    fork = game.copy()
    state, survey = fork.state, fork.survey
    game.play_turn()
    if state.auction is not None:
        paid = [a.money - b.money for a, b in zip(survey.firms, game.survey.firms, strict=True)]
        seat, limits = rng.choice(state.auction.bidders), [UNASKED] * state.seats
        change = -rng.randint(1, BID_SPREAD) if paid[seat] else rng.randint(1, 2 * BID_SPREAD)
        limits[seat] = max(0, sum(paid) + change)
        fork.settle_auction(limits)
    elif policy is None:
        _slip(fork, rng)
    else:
        firm = survey.firms[state.view().seat]
        found = choices(survey, firm, state.legal_moves(), policy, 0)
        others = found[1:] or found
        odds = [math.exp((each.expected - found[0].expected) / FORK_SPREAD) for each in others]
        fork.play(rng.choices(others, odds)[0].moves)
    same = (state.players, state.auction) == (game.state.players, game.state.auction)
    return None if same else fork


def _slip(game: Simulation, rng: random.Random) -> None:
    """Any turn of the menu, or a limit that is off."""
    state, survey = game.state, game.survey
    firm, auction = survey.firms[state.view().seat], state.auction
    if auction is not None:
        limits = [UNASKED] * state.seats
        limits[firm.seat] = max(0, auction.bid + rng.randint(-8, 16))
        game.settle_auction(limits)
    elif (menu := menu_for(survey, firm, state.legal_moves())) is not None:
        game.play(rng.choice(menu.turns))
    else:
        game.play_turn()


def _examples(menus: list[tuple[Menu, list[float]]]) -> Examples:
    scores = np.array([each for _, each in menus], np.float32)
    return Examples(
        np.array([list(menu.shared) for menu, _ in menus], np.float32),
        np.array([[list(item) for item in menu.items] for menu, _ in menus], np.float32),
        scores[:, :, None] - scores[:, None, :],
    )
