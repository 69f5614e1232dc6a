// A Power Grid bot: it grows its plants and its network in step, and never looks ahead.
//
// Things that it ignores, and you need not: what its rivals want, how dear a fuel has become, the
// player order, room to grow on the map (start.get("distances")), and whether ending the game
// would win it (each player's "fuelled_capacity").
//
// It reads a line of JSON and prints a move, such as "build berlin". Text after a # is a note for
// the replay. Print anything else to System.err, which goes to the bot's log.
// proto/arena/v1/bot.proto and game.proto explain every field.

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;

/** One for each game. */
public class Bot {
    record Plant(int burns, int powers) {}

    private final int premium; // how far to bid over a plant's number, for each city that it adds
    private final Map<Integer, Plant> plants = new HashMap<>(); // by number
    private int endCities;
    private Json me;

    Bot(Json start) {
        // A league can set these: options = { premium = 4 }
        Json options = Json.parse(start.text("options"));
        premium = options.has("premium") ? options.integer("premium") : 2;
        for (Json plant : start.get("board").list("plants")) {
            Plant known = new Plant(plant.integer("burns"), plant.integer("powers"));
            plants.put(plant.integer("number"), known);
        }
        for (Json setup : start.get("board").list("setups")) {
            if (setup.integer("seats") == start.integer("seats")) {
                endCities = setup.integer("end_cities");
            }
        }
    }

    /** Each of the legal moves has a "move", a "cost" and a "text". */
    String act(Json view, List<Json> moves) {
        me = view.list("players").get(view.integer("seat"));
        if (view.has("scrapping")) return scrap(moves);
        if (view.has("auction")) return bid(view.get("auction"));
        return switch (view.text("phase")) {
            case "PHASE_AUCTION" -> offer(moves);
            case "PHASE_RESOURCES" -> buyFuel(moves);
            case "PHASE_BUILDING" -> build(moves);
            case "PHASE_BUREAUCRACY" -> runPlants(moves);
            default -> moves.get(0).text("text"); // a city for the Trust, in a game for two
        };
    }

    int cities() {
        return me.list("cities").size();
    }

    int capacity() {
        int total = 0;
        for (Json plant : me.list("plants")) total += plant.integer("powers");
        return total;
    }

    /** How many more cities we could power with this plant. 0 while we have enough. */
    int gain(int number) {
        if (capacity() > cities() + 1 || capacity() >= endCities) return 0;
        int weakest = capacity();
        for (Json old : me.list("plants")) weakest = Math.min(weakest, old.integer("powers"));
        return plants.get(number).powers() - (me.list("plants").size() == 3 ? weakest : 0);
    }

    String offer(List<Json> moves) {
        return best(moves, legal -> {
            if (!legal.get("move").has("offer")) return 0; // passing, which round 1 does not allow
            Json offer = legal.get("move").get("offer");
            int number = offer.integer("plant");
            return 12 * gain(number) - 3 * plants.get(number).burns() - offer.integer("bid") / 2;
        });
    }

    String bid(Json auction) {
        int number = auction.get("plant").integer("number");
        int amount = auction.integer("bid") + 1;
        int limit = Math.min(number + premium * gain(number), me.integer("money"));
        if (gain(number) <= 1 || amount > limit) return "pass";
        return "bid " + amount + " # my limit is " + limit;
    }

    String scrap(List<Json> moves) {
        return best(moves, legal -> {
            return -plants.get(legal.get("move").get("scrap").integer("plant")).powers();
        });
    }

    /** Buy a token for the largest plant that lacks one. We are asked again until we pass. */
    String buyFuel(List<Json> moves) {
        Json held = me.get("fuel");
        Map<String, Integer> spare = new HashMap<>(Map.of(
                "FUEL_COAL", held.integer("coal"), "FUEL_GAS", held.integer("gas"),
                "FUEL_OIL", held.integer("oil"), "FUEL_URANIUM", held.integer("uranium")));
        List<Json> mine = me.list("plants");
        for (int index = mine.size() - 1; index >= 0; index--) {
            int lacking = mine.get(index).integer("burns");
            List<Json> buys = new ArrayList<>();
            for (Json each : mine.get(index).list("fuels")) {
                String fuel = each.text();
                int used = Math.min(lacking, spare.get(fuel));
                spare.put(fuel, spare.get(fuel) - used);
                lacking -= used;
                for (Json legal : moves) {
                    if (buysOne(legal.get("move"), fuel)) buys.add(legal);
                }
            }
            if (lacking > 0 && !buys.isEmpty()) return cheapest(buys);
        }
        return "pass";
    }

    static boolean buysOne(Json move, String fuel) {
        if (!move.has("buy")) return false;
        return move.get("buy").integer("count") == 1 && move.get("buy").text("fuel").equals(fuel);
    }

    /** Take the cheapest city, if we can power it or have money to spare. */
    String build(List<Json> moves) {
        List<Json> builds = moves.subList(0, moves.size() - 1); // passing is always last
        boolean wanted = cities() < capacity() || me.integer("money") > 120;
        return wanted && !builds.isEmpty() ? cheapest(builds) : "pass";
    }

    /** Power the most cities, on the least fuel. */
    String runPlants(List<Json> moves) {
        return best(moves, legal -> {
            if (!legal.get("move").has("run")) return 0;
            int powers = 0, burns = 0;
            for (Json number : legal.get("move").get("run").list("plants")) {
                powers += plants.get(number.integer()).powers();
                burns += plants.get(number.integer()).burns();
            }
            return 100 * Math.min(cities(), powers) - burns;
        });
    }

    /** The first of the moves that are worth the most. */
    static String best(List<Json> moves, ToIntFunction<Json> worth) {
        Json leader = null;
        int most = 0;
        for (Json legal : moves) {
            int value = worth.applyAsInt(legal);
            if (leader == null || value > most) {
                leader = legal;
                most = value;
            }
        }
        return leader.text("text");
    }

    static String cheapest(List<Json> moves) {
        return best(moves, legal -> -legal.integer("cost"));
    }

    // ---- The rest talks to the referee, and needs no change.

    public static void main(String[] args) throws IOException {
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err); // A stray println then goes to the log, and is not an answer.
        Bot bot = null;
        for (String line; (line = requests.readLine()) != null; ) {
            Json request = Json.parse(line);
            if (request.has("start")) {
                bot = new Bot(request.get("start"));
                answers.println("ready");
            } else if (request.has("decision")) {
                Json decision = request.get("decision");
                answers.println(bot.act(decision.get("view"), decision.list("legal_moves")));
            }
        }
    }

    /** A JSON value. An object has fields, an array has items, and any other has only its text. */
    record Json(Map<String, Json> fields, List<Json> items, String text) {
        static Json parse(String source) {
            return new Parser(source).value();
        }

        boolean has(String key) { return fields.containsKey(key); }
        int integer() { return Integer.parseInt(text); }
        double number() { return Double.parseDouble(text); } // It reads "Infinity" too.
        boolean isTrue() { return text.equals("true"); }

        Json get(String key) {
            Json found = fields.get(key);
            if (found != null) return found;
            throw new IllegalArgumentException("no \"" + key + "\" among " + fields.keySet());
        }

        int integer(String key) { return get(key).integer(); }
        String text(String key) { return get(key).text(); }
        List<Json> list(String key) { return get(key).items(); }
    }

    /** A reader of JSON that is known to be valid, as the referee's is. */
    static class Parser {
        private final String source;
        private int at;

        Parser(String source) {
            this.source = source;
        }

        Json value() {
            char first = peek();
            if (first == '"') return new Json(null, null, string());
            if (first == '{') {
                Map<String, Json> fields = new HashMap<>();
                for (at++; peek() != '}'; ) fields.put(string(), value());
                at++;
                return new Json(fields, null, null);
            }
            if (first == '[') {
                List<Json> items = new ArrayList<>();
                for (at++; peek() != ']'; ) items.add(value());
                at++;
                return new Json(null, items, null);
            }
            int start = at;
            while (",]} ".indexOf(source.charAt(at)) < 0) at++;
            return new Json(null, null, source.substring(start, at));
        }

        /** The next character that is not a space, a comma or a colon. */
        private char peek() {
            char next;
            while ((next = source.charAt(at)) <= ' ' || next == ',' || next == ':') at++;
            return next;
        }

        private String string() {
            int start = ++at;
            while (source.charAt(at) != '"' && source.charAt(at) != '\\') at++;
            if (source.charAt(at) == '"') return source.substring(start, at++);
            StringBuilder text = new StringBuilder(source.substring(start, at));
            for (char next; (next = source.charAt(at++)) != '"'; ) {
                text.append(next == '\\' ? escaped() : next);
            }
            return text.toString();
        }

        private char escaped() {
            char letter = source.charAt(at++);
            if (letter != 'u') return "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(letter));
            at += 4;
            return (char) Integer.parseInt(source, at - 4, at, 16);
        }
    }
}
