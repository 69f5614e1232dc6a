"""Buying fuel, and burning it."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid import FUELS, Buy, Move, Run
from powergrid_bots.planning import shopping
from powergrid_bots.planning.budget import Budget
from powergrid_bots.planning.fleets import GAS, HYBRID, OIL, TRACKS, Fleet
from powergrid_bots.planning.outlook import Outlook
from powergrid_bots.planning.survey import Firm, Survey

_BUYS: Final[dict[int, Buy]] = {}  # a move takes longer to make than to play


def purchases(survey: Survey, firm: Firm) -> vec[i64]:
    """The tokens to buy, by fuel: this round's, then next round's where they will be dearer."""
    outlook = Outlook(survey, firm)
    outlook.foresee_the_end(0)
    budget = Budget(outlook, survey.tracks)
    budget.plan(firm.fleet, firm.money)
    tokens = for_one_run(survey, firm, budget.running)
    _buy_ahead(outlook, tokens, budget.running, budget.spare)
    return tokens


def for_one_run(survey: Survey, firm: Firm, plants: Fleet) -> vec[i64]:
    coal, gas, oil, uranium = shopping.basket(survey.box, plants, firm.stock, survey.tracks)
    return vec[i64]([coal, gas, oil, uranium])


def as_moves(tokens: vec[i64]) -> list[Move]:
    moves: list[Move] = []
    for fuel in range(i64(TRACKS)):
        if tokens[fuel]:
            key = tokens[fuel] * TRACKS + fuel
            move = _BUYS.get(key)
            if move is None:
                move = _BUYS[key] = Buy(FUELS[fuel], int(tokens[fuel]))
            moves.append(move)
    return moves


def run(survey: Survey, firm: Firm, moves: list[Move]) -> Move:
    """The run that pays most, less what its fuel would cost to replace."""
    outlook, box = Outlook(survey, firm), survey.box
    best, most = moves[-1], box.income(0)
    for move in moves:
        if isinstance(move, Run):
            output: i64 = 0
            cost = 0.0
            for number in move.plants:
                card = box.card(number)
                output += card.powers
                cost += float(card.burns) * max(0.1, outlook.prices[card.kind])
            gas = move.gas
            if gas is not None:  # only to choose between one run's mixes
                cost += float(gas) * (outlook.prices[GAS] - outlook.prices[OIL]) / 100
            gain = box.income(min(output, firm.size)) - firm.weights.stock * cost
            if gain > most:
                best, most = move, gain
    return best


def _buy_ahead(outlook: Outlook, tokens: vec[i64], running: Fleet, money: i64) -> None:
    """Add tokens for next round, the greatest saving first, from money that this one can spare."""
    survey, firm, weights = outlook.survey, outlook.firm, outlook.weights
    thrift = outlook.staged(weights.thrift_early, weights.thrift_late)
    stock, later = tokens[:], survey.tracks[:]
    for fuel in range(i64(TRACKS)):
        stock[fuel] += firm.stock[fuel]
    for rival in survey.firms:
        if rival.turn < firm.turn:
            shopping.take(shopping.basket(survey.box, rival.fleet, rival.stock, later), later)
    while True:
        best: i64 = -1
        most = thrift
        for fuel in range(i64(TRACKS)):
            price = shopping.next_price(survey.box, fuel, survey.tracks[fuel] - tokens[fuel])
            # What next round's run would lack: this round's is burnt first.
            lacking = shopping.room(firm.fleet, stock, fuel) + _burns(running, fuel)
            lacking -= _burns(firm.fleet, fuel)
            if price <= money and lacking > 0:
                level = float(max(i64(0), later[fuel] - tokens[fuel]) + survey.refill[fuel])
                level -= weights.queue * outlook.demand[fuel] + float(lacking - 1)
                saving = outlook.price_at(fuel, level) * (1 - outlook.ending) - float(price)
                if saving > most:
                    best, most = fuel, saving
        if best < 0:
            return
        money -= shopping.next_price(survey.box, best, survey.tracks[best] - tokens[best])
        tokens[best] += 1
        stock[best] += 1


def _burns(fleet: Fleet, fuel: i64) -> i64:
    return fleet.need[fuel] + (fleet.need[HYBRID] if GAS <= fuel <= OIL else 0)
