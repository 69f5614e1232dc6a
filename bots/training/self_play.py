"""The games that `search` learns from. Each function is one task, and depends only on its seed."""

import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from powergrid import Bid
from powergrid_bots.planning.plants import Showroom
from powergrid_bots.planning.turns import PASS
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching import prospects
from powergrid_bots.searching.auction_menus import AuctionMenus
from powergrid_bots.searching.choices import Choice
from powergrid_bots.searching.menu import Menu
from powergrid_bots.searching.network import Layers, Network
from powergrid_bots.searching.playouts import Playouts, styles
from powergrid_bots.searching.policy import Policy, menu_for
from powergrid_bots.searching.rivals import Rivals
from powergrid_bots.searching.simulation import UNASKED, Simulation

from .deals import deal
from .fitting import Examples

PLANNERS = 0.2  # the share of seats that play as a planner, once there is a policy
SLIPS = 0.04  # the share of turns that are picked by lot, to show what mistakes lead to
ASKED = 0.4  # the share of turns that the search is asked about
BID_SPREAD = 6  # Elektro by which limits vary, so that it is also asked about high prices

Networks = dict[str, Layers]


@dataclass
class Games:
    """Games of one size. An example is the start of a round, and a game's are in order."""

    examples: Examples
    rounds_left: NDArray[np.int64]


def play_games(networks: Networks, seats: int, count: int, seed: int) -> Games:
    """Quick games, and how they ended: what the prospects are fitted to."""
    rng, policy = random.Random(seed), _policy(networks)
    shared, items, leads, rounds_left = [], [], [], list[int]()
    for _ in range(count):
        game, seen = _new_game(seats, policy, rng), 0
        state, survey = game.state, game.survey
        while not state.is_over:
            if state.round > seen + 1:
                seen += 1
                shared.append(np.fromiter(prospects.table_features(survey), np.float32))
                players = [list(each) for each in prospects.player_features(survey)]
                items.append(np.array(players, np.float32))
            if rng.random() < SLIPS:
                _slip(game, rng)
            else:
                game.play_turn()
        ending = [[prospects.final_lead(a, b) for b in survey.firms] for a in survey.firms]
        leads += [np.array(ending, np.float32)] * seen
        rounds_left += reversed(range(seen))
    return Games(
        Examples(np.array(shared), np.array(items), np.array(leads)), np.array(rounds_left)
    )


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
