"""Moves as messages, and back. What cannot be converted raises `InvalidMove`."""

from functools import lru_cache

from arena.protocol.boards import FUEL_CODES, FUEL_NAMES
from arena.v1 import game_pb2 as pb
from powergrid import Bid, Build, Buy, InvalidMove, Move, Offer, Pass, PlaceTrust, Run, Scrap


@lru_cache(maxsize=4096)
def move_message(move: Move) -> pb.Move:
    """The message is shared: do not change it."""
    try:
        match move:
            case Offer(plant, bid):
                return pb.Move(offer=pb.Offer(plant=plant, bid=bid))
            case Bid(amount):
                return pb.Move(bid=pb.Bid(amount=amount))
            case Pass():
                return pb.Move(pass_turn=pb.Pass())
            case Scrap(plant, gas):
                return pb.Move(scrap=pb.Scrap(plant=plant, gas=gas))
            case Buy(fuel, count) if fuel in FUEL_CODES:
                return pb.Move(buy=pb.Buy(fuel=FUEL_CODES[fuel], count=count))
            case Buy():
                raise InvalidMove(f"the fuels are {', '.join(FUEL_CODES)}")
            case Build(city):
                return pb.Move(build=pb.Build(city=city))
            case PlaceTrust(city):
                return pb.Move(place_trust=pb.PlaceTrust(city=city))
            case Run(plants, gas):
                return pb.Move(run=pb.Run(plants=plants, gas=gas))
    except InvalidMove:
        raise
    except ValueError as error:  # a number beyond 32 bits, or text that is not Unicode
        raise InvalidMove(f"no move has such a value ({error})") from error
    raise InvalidMove("it is none of the game's moves")


def move_from(message: pb.Move) -> Move:
    match message.WhichOneof("kind"):
        case "pass_turn":
            return Pass()
        case "offer":
            return Offer(message.offer.plant, message.offer.bid)
        case "bid":
            return Bid(message.bid.amount)
        case "buy" if message.buy.fuel in FUEL_NAMES:
            return Buy(FUEL_NAMES[message.buy.fuel], message.buy.count)
        case "buy":
            raise InvalidMove("its buy names no fuel")
        case "build":
            return Build(message.build.city)
        case "place_trust":
            return PlaceTrust(message.place_trust.city)
        case "scrap":
            return Scrap(message.scrap.plant, _gas(message.scrap))
        case "run":
            return Run(message.run.plants, _gas(message.run))
    raise InvalidMove("its move is empty. Set one of its fields, such as pass_turn")


def _gas(message: pb.Scrap | pb.Run) -> int | None:
    return message.gas if message.HasField("gas") else None
