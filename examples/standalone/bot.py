"""A bot made from the .proto files alone. It needs neither the arena's package nor any rules.

In a folder with this file and the proto/ that `arena new NAME --lang proto` writes:

    pip install grpcio-tools
    python -m grpc_tools.protoc -I proto --python_out=. --grpc_python_out=. proto/arena/v1/*.proto

Then a league can start it with:  command = "python bot.py"
"""

import os
from concurrent.futures import ThreadPoolExecutor

import grpc

from arena.v1 import bot_pb2, bot_pb2_grpc


def worth(legal, view, plants):
    """What a listed move is worth to us. Passing is worth 0."""
    move, me = legal.move, view.players[view.seat]
    capacity = sum(plant.powers for plant in me.plants)
    match move.WhichOneof("kind"):
        case "offer" if capacity <= len(me.cities) + 1:
            plant = plants[move.offer.plant]
            weakest = min(old.powers for old in me.plants) if len(me.plants) == 3 else 0
            return 3 * (plant.powers - weakest) - plant.burns - 2
        case "bid" if capacity <= len(me.cities) + 1 and view.auction.plant.powers > capacity / 2:
            return view.auction.plant.number + 5 - legal.cost
        case "scrap":
            return -plants[move.scrap.plant].powers
        case "buy":
            fuel = move.buy.fuel
            needed = sum(plant.burns for plant in me.plants if plant.fuels[:1] == [fuel])
            held = (me.fuel.coal, me.fuel.gas, me.fuel.oil, me.fuel.uranium)[fuel - 1]
            return move.buy.count if held + move.buy.count <= needed else -1
        case "build" if len(me.cities) < capacity:
            return 1 / (1 + legal.cost)
        case "run":
            return sum(plants[number].powers for number in move.run.plants)
        case "pass_turn":
            return 0
    return -1


class Bot(bot_pb2_grpc.BotServiceServicer):
    def Play(self, requests, context):
        """Called once for each seat of each game, so a game's facts are local variables."""
        for request in requests:
            match request.WhichOneof("request"):
                case "start":
                    plants = {plant.number: plant for plant in request.start.board.plants}
                    yield bot_pb2.PlayResponse(ready=bot_pb2.Ready())
                case "decision":
                    view, moves = request.decision.view, request.decision.legal_moves
                    worths = [worth(legal, view, plants) for legal in moves]
                    yield bot_pb2.PlayResponse(move=moves[worths.index(max(worths))].move)
                case "game_over":
                    return


if __name__ == "__main__":
    # Each stream holds a thread until its game ends.
    server = grpc.server(ThreadPoolExecutor(64), options=[("grpc.so_reuseport", 0)])
    bot_pb2_grpc.add_BotServiceServicer_to_server(Bot(), server)
    server.add_insecure_port(os.environ.get("ARENA_LISTEN", "127.0.0.1:50051"))
    server.start()
    server.wait_for_termination()
