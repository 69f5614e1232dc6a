// A Power Grid bot: it grows its plants and its network in step, and never looks ahead.
//
// Things that it ignores, and you need not: what its rivals want, how dear a fuel has become, the
// player order, room to grow on the map (start["distances"]), and whether ending the game would
// win it (each player's "fuelled_capacity").
//
// It reads a line of JSON and prints a move, such as "build berlin". Text after a # is a note for
// the replay. Print anything else with eprintln!, which goes to the bot's log.
// proto/arena/v1/bot.proto and game.proto explain every field.

use std::borrow::Cow;
use std::collections::HashMap;

struct Plant {
    burns: i32,
    powers: i32,
}

/// One for each game.
struct Bot {
    premium: i32, // how far to bid over a plant's number, for each city that it adds
    end_cities: i32,
    plants: HashMap<i32, Plant>, // by number
}

impl Bot {
    fn new(start: &Json) -> Bot {
        // A league can set these: options = { premium = 4 }
        let options = Json::parse(start["options"].text());
        let premium = options.get("premium").map_or(2, Json::int);
        let mut plants = HashMap::new();
        for plant in start["board"]["plants"].list() {
            let (burns, powers) = (plant["burns"].int(), plant["powers"].int());
            plants.insert(plant["number"].int(), Plant { burns, powers });
        }
        let mut setups = start["board"]["setups"].list().iter();
        let setup = setups.find(|setup| setup["seats"].int() == start["seats"].int()).unwrap();
        Bot { premium, end_cities: setup["end_cities"].int(), plants }
    }

    /// Each of the legal moves has a "move", a "cost" and a "text".
    fn act(&mut self, view: &Json, moves: &[Json]) -> String {
        let me = &view["players"].list()[view["seat"].int() as usize];
        if view.get("scrapping").is_some() {
            return self.scrap(moves);
        }
        if let Some(auction) = view.get("auction") {
            return self.bid(me, auction);
        }
        match view["phase"].text() {
            "PHASE_AUCTION" => self.offer(me, moves),
            "PHASE_RESOURCES" => self.buy_fuel(me, moves),
            "PHASE_BUILDING" => self.build(me, moves),
            "PHASE_BUREAUCRACY" => self.run_plants(me, moves),
            _ => moves[0]["text"].text().into(), // a city for the Trust, in a game for two
        }
    }

    /// How many more cities we could power with this plant. 0 while we have enough.
    fn gain(&self, me: &Json, number: i32) -> i32 {
        if capacity(me) > cities(me) + 1 || capacity(me) >= self.end_cities {
            return 0;
        }
        let mine = me["plants"].list();
        let weakest = mine.iter().map(|old| old["powers"].int()).min().unwrap_or(0);
        self.plants[&number].powers - if mine.len() == 3 { weakest } else { 0 }
    }

    fn offer(&self, me: &Json, moves: &[Json]) -> String {
        best(moves, |legal| match legal["move"].get("offer") {
            Some(offer) => {
                let (number, bid) = (offer["plant"].int(), offer["bid"].int());
                12 * self.gain(me, number) - 3 * self.plants[&number].burns - bid / 2
            }
            None => 0, // passing, which is not among the moves in round 1
        })
    }

    fn bid(&self, me: &Json, auction: &Json) -> String {
        let (number, amount) = (auction["plant"]["number"].int(), auction["bid"].int() + 1);
        let gain = self.gain(me, number);
        let limit = me["money"].int().min(number + self.premium * gain);
        if gain <= 1 || amount > limit {
            return "pass".into();
        }
        format!("bid {amount} # my limit is {limit}")
    }

    fn scrap(&self, moves: &[Json]) -> String {
        best(moves, |legal| -self.plants[&legal["move"]["scrap"]["plant"].int()].powers)
    }

    /// Buy a token for the largest plant that lacks one. We are asked again until we pass.
    fn buy_fuel(&self, me: &Json, moves: &[Json]) -> String {
        let mut spare = HashMap::from([
            ("FUEL_COAL", me["fuel"]["coal"].int()),
            ("FUEL_GAS", me["fuel"]["gas"].int()),
            ("FUEL_OIL", me["fuel"]["oil"].int()),
            ("FUEL_URANIUM", me["fuel"]["uranium"].int()),
        ]);
        for plant in me["plants"].list().iter().rev() {
            let mut lacking = plant["burns"].int();
            let mut buys = Vec::new();
            for fuel in plant["fuels"].list().iter().map(Json::text) {
                let used = lacking.min(spare[fuel]);
                spare.insert(fuel, spare[fuel] - used);
                lacking -= used;
                let is_one = |buy: &Json| buy["count"].int() == 1 && buy["fuel"].text() == fuel;
                let buys_one = |legal: &&Json| legal["move"].get("buy").map_or(false, is_one);
                buys.extend(moves.iter().filter(buys_one).cloned());
            }
            if lacking > 0 && !buys.is_empty() {
                return cheapest(&buys);
            }
        }
        "pass".into()
    }

    /// Take the cheapest city, if we can power it or have money to spare.
    fn build(&self, me: &Json, moves: &[Json]) -> String {
        let builds = &moves[..moves.len() - 1]; // passing is always last
        let wanted = cities(me) < capacity(me) || me["money"].int() > 120;
        if wanted && !builds.is_empty() {
            return cheapest(builds);
        }
        "pass".into()
    }

    /// Power the most cities, on the least fuel.
    fn run_plants(&self, me: &Json, moves: &[Json]) -> String {
        best(moves, |legal| {
            let (mut powers, mut burns) = (0, 0);
            if let Some(run) = legal["move"].get("run") {
                for number in run["plants"].list() {
                    powers += self.plants[&number.int()].powers;
                    burns += self.plants[&number.int()].burns;
                }
            }
            100 * cities(me).min(powers) - burns
        })
    }
}

fn cities(player: &Json) -> i32 {
    player["cities"].list().len() as i32
}

fn capacity(player: &Json) -> i32 {
    player["plants"].list().iter().map(|plant| plant["powers"].int()).sum()
}

/// The first of the moves that are worth the most.
fn best(moves: &[Json], worth: impl Fn(&Json) -> i32) -> String {
    let leader = moves.iter().min_by_key(|legal| -worth(legal)).unwrap();
    leader["text"].text().into()
}

fn cheapest(moves: &[Json]) -> String {
    best(moves, |legal| -legal["cost"].int())
}

// ---- The rest talks to the referee, and needs no change. println! flushes each answer.

fn main() {
    let mut bot = None;
    for line in std::io::stdin().lines() {
        let line = line.unwrap();
        let request = Json::parse(&line);
        if let Some(start) = request.get("start") {
            bot = Some(Bot::new(start));
            println!("ready");
        } else if let (Some(decision), Some(bot)) = (request.get("decision"), &mut bot) {
            println!("{}", bot.act(&decision["view"], decision["legal_moves"].list()));
        }
    }
}

/// A JSON value, which borrows its text from the line that it was read from.
#[derive(Clone, Debug)]
enum Json<'a> {
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
    Array(Vec<Json<'a>>),
    /// A string, or a number, `true`, `false` or `null` as it was written. For a fraction or a
    /// `bool`, call `text().parse()`.
    Text(Cow<'a, str>),
}

impl<'a> Json<'a> {
    fn parse(source: &'a str) -> Json<'a> {
        Parser { rest: source }.value()
    }

    /// A field that may be missing. For any other, write `json["key"]`.
    fn get(&self, key: &str) -> Option<&Json<'a>> {
        match self {
            Json::Object(fields) => fields.iter().find(|field| field.0 == key).map(|field| &field.1),
            _ => None,
        }
    }

    #[track_caller]
    fn list(&self) -> &[Json<'a>] {
        match self {
            Json::Array(items) => items,
            _ => panic!("not an array: {self:?}"),
        }
    }

    #[track_caller]
    fn text(&self) -> &str {
        match self {
            Json::Text(text) => text,
            _ => panic!("not a string or a number: {self:?}"),
        }
    }

    #[track_caller]
    fn int(&self) -> i32 {
        self.text().parse().expect("not a whole number")
    }
}

impl<'a> std::ops::Index<&str> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, key: &str) -> &Json<'a> {
        match self.get(key) {
            Some(value) => value,
            None => panic!("there is no field {key:?}"),
        }
    }
}

/// A reader of JSON that is known to be valid, as the referee's is.
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn value(&mut self) -> Json<'a> {
        if self.skips(b'"') {
            Json::Text(self.string())
        } else if self.skips(b'{') {
            let mut fields = Vec::new();
            while self.skips(b'"') {
                fields.push((self.string(), self.value()));
            }
            self.skips(b'}');
            Json::Object(fields)
        } else if self.skips(b'[') {
            let mut items = Vec::new();
            while !self.skips(b']') {
                items.push(self.value());
            }
            Json::Array(items)
        } else {
            Json::Text(self.until(|byte| b",]} ".contains(&byte)).into())
        }
    }

    /// Skip spaces, commas and colons, and then `wanted` if it is next.
    fn skips(&mut self, wanted: u8) -> bool {
        self.until(|byte| byte > b' ' && byte != b',' && byte != b':');
        let found = self.rest.as_bytes()[0] == wanted;
        if found {
            self.take(1);
        }
        found
    }

    /// What follows an opening quote. Only a string with an escape is copied.
    fn string(&mut self) -> Cow<'a, str> {
        let is_special = |byte| byte == b'"' || byte == b'\\';
        let start = self.until(is_special);
        if self.take(1) == "\"" {
            return start.into();
        }
        let mut units: Vec<u16> = start.encode_utf16().collect();
        loop {
            units.push(match self.take(1) {
                "u" => u16::from_str_radix(self.take(4), 16).unwrap(),
                letter => b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(letter).unwrap()].into(),
            });
            units.extend(self.until(is_special).encode_utf16());
            if self.take(1) == "\"" {
                return String::from_utf16_lossy(&units).into();
            }
        }
    }

    fn until(&mut self, is_end: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().position(is_end).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }
}
