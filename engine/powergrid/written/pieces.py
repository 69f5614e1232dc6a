"""Reading where the plants, tokens and generators of a written position are."""

from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from powergrid.components import FUELS
from powergrid.core import bits
from powergrid.core.bits import NONE
from powergrid.core.catalogue import MOST_OWNED
from powergrid.core.chance import LARGEST_SEED
from powergrid.core.game import GONE, IN_DECK, Company, Game
from powergrid.core.stock import amount, tokens
from powergrid.errors import SetupError
from powergrid.fields import choice, items, required, shown, table, whole
from powergrid.rules import deck, network, storage, trust
from powergrid.written.writer import CARD_PLACES

MOST_MONEY: Final = 10**10


@final
class _Keys:
    """What errors call the values of one player, or of the Trust."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.money = f"{owner}.money"
        self.plants = f"{owner}.plants"
        self.fuel = f"{owner}.fuel"
        self.fuels = [f"{owner}.fuel.{name}, to fit the plants," for name in FUELS]
        self.cities = f"{owner}.cities"
        self.city = f"a city in {owner}.cities"


_PLAYER_KEYS: Final = [_Keys(f"players[{seat}]") for seat in range(6)]
_TRUST_KEYS: Final = _Keys("trust")
_TRACK_KEYS: Final = [f"tracks.{name}" for name in FUELS]


@final
class Pieces:
    """Puts pieces on a bare table, and sees to it that none is there twice."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.catalogue = game.layout.catalogue
        self.plants_placed: i64 = 0
        self.places: list[tuple[i64, str]] = []  # each list of plants so far, and its key
        self.tokens_held: i64 = 0
        self.networks: list[tuple[object, Company, i64]] = []  # each owner, and their cities

    def plant(self, number: object, where: str, among: i64) -> i64:
        plant = self.catalogue.find(whole(number, where, 1, 999), among)
        if plant == NONE:
            raise SetupError(f"{where} cannot be {number}. Use {self.catalogue.spelt(among)}")
        return plant

    def plants(self, numbers: object, where: str, most: int = 60) -> i64:
        members: i64 = 0
        for number in items(numbers, where, 0, most):
            members |= bits.only(self._place(number, where))
        self.places.append((members, where))
        return members

    def player(self, seat: int, entry: object, most_plants: int) -> None:
        keys = _PLAYER_KEYS[seat]
        values = table(entry, keys.owner, ("money", "plants", "fuel", "cities"))
        player = self.game.players[seat]
        player.money = whole(values.get("money", player.money), keys.money, 0, MOST_MONEY)
        self._holdings(player, seat, values, keys, most_plants)

    def trust(self, entry: object) -> None:
        company = self.game.trust
        if company is None:
            if entry is not None:
                raise SetupError("only a game of two players has a trust")
            return
        values = table(entry or {}, "trust", ("plants", "fuel", "cities", "reserve"))
        left = max(
            0, trust.GENERATORS - self._holdings(company, "trust", values, _TRUST_KEYS, MOST_OWNED)
        )
        self.game.reserve = whole(values.get("reserve", left), "trust.reserve", 0, left)

    def slots(self, entry: object) -> None:
        """Shared cities are filled in the order given, or else by seat with the Trust last."""
        game, zone = self.game, self.game.layout.zone
        for name, listed in table(entry, "slots", zone.ranks).items():
            city = zone.find(name)
            holders = [owner for owner, _, held in self.networks if bits.has(held, city)]
            ordered = items(listed, "each of slots", 0, 3)
            if len(ordered) != len(holders) or any(owner not in ordered for owner in holders):
                raise SetupError(
                    f"slots.{name} must list {holders} in some order, not {shown(listed)}"
                )
            for wanted in ordered:
                for owner, company, _ in self.networks:
                    if owner == wanted:
                        network.settle(game, company, city)
        for _, company, held in self.networks:
            for city in bits.listed(held & ~company.cities):
                if game.generators_in(city) == 3:
                    raise SetupError(f"{zone.cities[city]} has more than three generators")
                network.settle(game, company, city)

    def tracks(self, entry: object) -> None:
        layout = self.game.layout
        given = table(entry, "tracks", FUELS)
        self.game.tracks = 0
        for fuel, name in enumerate(FUELS):
            most = min(amount(layout.spaces, fuel), amount(layout.tokens - self.tokens_held, fuel))
            count = given.get(name, min(most, amount(layout.opening_tracks, fuel)))
            self.game.tracks += tokens(fuel, whole(count, _TRACK_KEYS[fuel], 0, most))

    def market(self, values: dict[str, Any]) -> None:
        game = self.game
        game.market = self.plants(required(values, "market", "a position"), "market")
        place = values.get("step3_card", "gone" if game.step == 3 else "deck")
        game.card = CARD_PLACES.index(choice(place, "step3_card", CARD_PLACES))
        if game.step == 3 and game.card != GONE:
            raise SetupError("in Step 3, step3_card must be 'gone'")
        game.buried = self.plants(values.get("buried", []), "buried")
        if game.buried and game.card != IN_DECK:
            raise SetupError(
                "buried plants lie under the Step 3 card. Without it, list them in deck"
            )

    def whole_deck(self, values: dict[str, Any]) -> None:
        game = self.game
        game.unseen = self.plants(values.get("removed_unseen", []), "removed_unseen")
        rest = self.catalogue.listed(self.catalogue.everything & ~self.plants_placed)
        numbers = items(values.get("deck", rest), "deck", 0, 60)
        pile = vec[i64]([self._place(number, "deck") for number in numbers[::-1]])
        for plant in pile:
            game.unseen |= bits.only(plant)
        deck.stack(game, pile)
        game.shuffle_seed = whole(values.get("seed", 0), "seed", 0, LARGEST_SEED)

    def seen_deck(self, entry: object) -> None:
        game = self.game
        values = table(entry, "deck", ("size", "top", "dark", "unseen"))
        game.unseen = self.plants(values.get("unseen", []), "deck.unseen")
        known, unseen = deck.size(game), bits.count(game.unseen)
        game.pile_size = whole(required(values, "size", "deck"), "deck.size", known, known + unseen)
        game.pile_size -= known
        darks = bits.count(game.unseen & self.catalogue.dark)
        fewest = max(game.pile_size - (unseen - darks), i64(0))
        game.pile_dark = whole(
            values.get("dark", 0), "deck.dark", fewest, min(darks, game.pile_size)
        )
        backs = ["dark"] if game.pile_dark else []
        if game.pile_dark < game.pile_size or game.pile_size == 0:
            backs.append("light")
        game.top_dark = choice(values.get("top", "light"), "deck.top", backs) == "dark"

    def _place(self, number: object, where: str) -> i64:
        everything, plant = self.catalogue.everything, i64(NONE)
        if type(number) is int and 0 < number < 1000:
            plant = self.catalogue.find(number, everything)
        if plant == NONE:
            plant = self.plant(number, f"a plant in {where}", everything)
        if bits.has(self.plants_placed, plant):
            earlier = [key for members, key in self.places if bits.has(members, plant)]
            again = f"and in {earlier[0]} too" if earlier else "twice"
            raise SetupError(f"plant {number} is in {where} {again}. Take one out")
        self.plants_placed |= bits.only(plant)
        return plant

    def _city(self, name: object, where: str) -> i64:
        zone = self.game.layout.zone
        city = zone.find(name) if isinstance(name, str) else NONE
        if city == NONE:
            known = choice(name, where, [each.id for each in zone.board.cities])
            city = zone.find(known)
            if city == NONE:
                raise SetupError(f"{where} is out of play: {zone.why_absent(known)}. Set 'areas'")
        return city

    def _holdings(
        self, company: Company, owner: object, values: dict[str, Any], keys: _Keys, most_plants: int
    ) -> int:
        """Returns the number of its cities, which `slots` settles."""
        layout = self.game.layout
        members = self.plants(values.get("plants", []), keys.plants, most_plants)
        company.portfolio = self.catalogue.portfolio(members)
        given = table(values.get("fuel", {}), keys.fuel, FUELS)
        for fuel, name in enumerate(FUELS):
            count = given.get(name, 0)
            if type(count) is int and count == 0:
                continue
            left = amount(layout.tokens - self.tokens_held, fuel)
            most = min(left, storage.room(company.portfolio, company.stock, fuel))
            count = whole(count, keys.fuels[fuel], 0, most)
            company.stock += tokens(fuel, count)
            self.tokens_held += tokens(fuel, count)
        most_cities = trust.GENERATORS if owner == "trust" else int(layout.max_cities)
        cities = items(values.get("cities", []), keys.cities, 0, most_cities)
        held: i64 = 0
        for entry in cities:
            city = self._city(entry, keys.city)
            if bits.has(held, city):
                raise SetupError(f"{keys.cities} has {layout.zone.cities[city]} twice")
            held |= bits.only(city)
        self.networks.append((owner, company, held))
        return len(cities)
