"""Self-play PPO, from an empty network to a rated bot.

    pip install torch
    python train.py
    arena duel bot.py greedy

One network plays every seat of many games. Now and then it is saved in checkpoints/ and rated
against the built-in bots. The last one is also policy.npz, which bot.py plays by default.

Three things are particular to this game. The network scores every city with the same ten weights,
and every plant on offer likewise. The critic gives a value for each seat, so advantages run through
everybody's moves in one pass. And a place comes only after hundreds of moves, so a rough count of
each company's lead is rewarded too, less and less.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

import arena
from powergrid import BOARDS, rl

HERE = Path(__file__).resolve().parent
LADDER = ["random", "greedy", "builder", "valuer", "haggler", "closer", "planner"]
SEATS = 4
HIDDEN = 128
GAE_LAMBDA = 0.93  # for each move of any seat. Nothing is discounted, since every game ends.
CLIP = 0.2
EPOCHS = 2
MINIBATCH = 1024

# Where things are in an observation, and among the actions. docs/rl.md has the tables.
COMPANIES, MARKET, GENERAL, CITIES = slice(17, 283), slice(283, 373), slice(404), slice(488, None)
OFFER, BUILD = slice(1, 10), slice(113, 162)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__.splitlines()[0], formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--steps", type=int, default=20_000_000, help="moves to learn from")
    parser.add_argument("--games", type=int, default=256, help="games under way on each board")
    parser.add_argument("--rollout", type=int, default=32, help="moves of each game in an update")
    parser.add_argument("--learning-rate", type=float, default=1e-3, help="at the start")
    parser.add_argument("--entropy", type=float, default=0.02, help="the bonus for exploring")
    parser.add_argument("--checkpoints", type=int, default=10, help="how many to save and rate")
    parser.add_argument("--ladder", nargs="+", default=LADDER, help="whom checkpoints play")
    parser.add_argument("--seed", type=int, default=1, help="for the games and the network")
    return parser.parse_args()


class Games:
    """A `VectorEnv` for each board, as one batch of tensors."""

    def __init__(self, games, seed):
        self.envs = [
            rl.VectorEnv(games, SEATS, board, seed=(seed * len(BOARDS) + number) * games)
            for number, board in enumerate(BOARDS)
        ]

    def reset(self):
        return self.join([env.reset() for env in self.envs])

    def step(self, actions):
        parts = zip(self.envs, actions.chunk(len(self.envs)), strict=True)
        return self.join([env.step(part.numpy()) for env, part in parts])

    def join(self, results):
        return [torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*results, strict=True)]


class Agent(nn.Module):
    """Scores for the actions, and a value for each seat, counted from the one to move.

    What is learnt about one city holds for all of them. So the network does not see the map: it
    says what it wants of a city, as ten weights, and each city is scored by its ten features.
    The plants on offer are scored in the same way.
    """

    def __init__(self, sample):
        super().__init__()
        self.mean, self.spread = sample[:, GENERAL].mean(0), sample[:, GENERAL].std(0) + 0.1
        self.first = layer(GENERAL.stop, HIDDEN)
        self.second = layer(HIDDEN, HIDDEN)
        self.actor = layer(HIDDEN, rl.ACTIONS + 20, gain=0.01)
        self.critic = layer(HIDDEN, SEATS, gain=0.1)

    def forward(self, observations, masks):
        hidden = self.first((observations[:, GENERAL] - self.mean) / self.spread).relu()
        hidden = self.second(hidden).relu()
        scores, for_plants, for_cities = self.actor(hidden).split([rl.ACTIONS, 10, 10], dim=1)
        plants = match(observations[:, MARKET], for_plants)
        cities = match(observations[:, CITIES], for_cities)
        scores = scores.index_add(1, SHARED, torch.cat([plants, cities], dim=1))
        return scores.masked_fill(~masks, -1e4).log_softmax(dim=1), self.critic(hidden)

    def save(self, path):
        """The weights for bot.py. The first layer takes over the scaling of the inputs."""
        first = self.first.weight / self.spread
        weights = [first, self.first.bias - first @ self.mean]
        weights += [*self.second.parameters(), *self.actor.parameters()]
        np.savez(path, *(each.detach().numpy() for each in weights), version=rl.ENCODING_VERSION)


SHARED = torch.cat([torch.arange(rl.ACTIONS)[part] for part in (OFFER, BUILD)])


def layer(inputs, outputs, gain=2**0.5):
    linear = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(linear.weight, gain)
    nn.init.zeros_(linear.bias)
    return linear


def match(features, wanted):
    return (features.unflatten(1, (-1, 10)) * wanted[:, None]).sum(dim=2)


def by_seat(values, seats):
    """Turn values that are counted from the seat to move into values counted from seat 0."""
    return values.gather(-1, (torch.arange(SEATS) - seats[..., None]) % SEATS)


def lead(observations):
    """A rough guess at how far each company is ahead, counted from the seat to move."""
    companies = observations[..., COMPANIES].unflatten(-1, (7, 38))[..., :SEATS, :]
    money = 100 * companies[..., 25]
    cities, capacity, fuelled = (20 * companies[..., 26:29]).clamp(max=18).unbind(-1)
    worth = money + 15 * cities + 10 * capacity + 5 * fuelled + 15 * cities.minimum(capacity)
    return (worth - worth.mean(dim=-1, keepdim=True)) / 100


def random_positions(games, moves=400):
    """A sample of what games look like, to scale the network's inputs by."""
    observations, masks, _ = games.reset()
    sample = []
    for _ in range(moves):
        observations, masks, *_ = games.step((torch.rand(masks.shape) + masks).argmax(dim=1))
        sample.append(observations[:16].clone())
    return torch.cat(sample)


@torch.no_grad()
def play(agent, games, position, moves, shaping):
    """Play some moves in every game. Returns the position after them, and what to learn from.

    A place comes only after hundreds of moves, so `shaping` also pays for each change of `lead`.
    """
    observations, masks, seats = position
    log_chances, values = agent(observations, masks)
    values, leads = by_seat(values, seats), by_seat(lead(observations), seats)
    steps, errors, going_on = [], [], []
    for _ in range(moves):
        totals = log_chances.exp().mul(masks).cumsum(dim=1)
        actions = torch.searchsorted(totals, (1 - torch.rand(len(totals), 1)) * totals[:, -1:])
        steps.append((observations, masks, seats, actions, log_chances.gather(1, actions), values))

        before = values + shaping * leads
        observations, masks, seats, rewards, done = games.step(actions[:, 0])
        last = rewards + shaping * leads
        log_chances, values = agent(observations, masks)
        values, leads = by_seat(values, seats), by_seat(lead(observations), seats)
        errors.append(torch.where(done[:, None], last, values + shaping * leads) - before)
        going_on.append(~done[:, None])

    advantages = torch.stack(errors)
    for move in reversed(range(moves - 1)):
        advantages[move] += GAE_LAMBDA * going_on[move] * advantages[move + 1]
    batch = [torch.cat(column) for column in zip(*steps, strict=True)]
    return (observations, masks, seats), [*batch, advantages.flatten(0, 1)]


def learn(agent, optimizer, batch, entropy_bonus):
    observations, masks, seats, actions, old_log_chances, old_values, advantages = batch
    returns = by_seat(old_values + advantages, -seats)
    own = advantages.gather(1, seats[:, None])
    own = (own - own.mean()) / (own.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(actions)).split(MINIBATCH):
            log_chances, values = agent(observations[rows], masks[rows])
            ratio = (log_chances.gather(1, actions[rows]) - old_log_chances[rows]).exp()
            gain = torch.minimum(ratio * own[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * own[rows])
            entropy = -(log_chances.exp() * log_chances).sum(dim=1)
            value_loss = (values - returns[rows]).square().mean()
            optimizer.zero_grad()
            (value_loss - gain.mean() - entropy_bonus * entropy.mean()).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimizer.step()


def rate(checkpoints, ladder):
    """The newest checkpoint's row of the table. The others' games are stored already."""
    bots = [{"name": name, "baseline": True} for name in ladder]
    for path in checkpoints:
        bots.append({"name": path.stem, "file": HERE / "bot.py", "options": {"weights": str(path)}})
    league = {"schedule": "gauntlet", "anchor": "greedy", "bots": bots}
    table = arena.run(league, results=checkpoints[0].with_name("ratings.db"), workers=1)
    return next(row for row in table.bots if row.name == checkpoints[-1].stem)


def rating(row):
    """One that has won all its games, or lost them all, has only a bound."""
    if row.bound:
        return f"over {row.low:.0f} Elo" if row.bound == "lower" else f"under {row.high:.0f} Elo"
    return f"{row.elo:4.0f} Elo ({row.low:.0f} to {row.high:.0f})"


def main():
    args = parse_arguments()
    folder = HERE / "checkpoints" / time.strftime("%Y%m%d-%H%M%S")
    folder.mkdir(parents=True)
    torch.manual_seed(args.seed)
    games = Games(args.games, args.seed)
    agent = Agent(random_positions(games))
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5, fused=True)
    position, checkpoints = games.reset(), []
    each = len(position[0]) * args.rollout
    updates = max(args.steps // each, args.checkpoints)
    started = time.monotonic()

    for update in range(1, updates + 1):
        left = 1 - (update - 1) / updates
        optimizer.param_groups[0]["lr"] = args.learning_rate * left
        position, batch = play(agent, games, position, args.rollout, shaping=left)
        learn(agent, optimizer, batch, args.entropy * left)

        if update * args.checkpoints // updates > len(checkpoints):
            checkpoints.append(folder / f"step-{update * each}.npz")
            agent.save(checkpoints[-1])
            row = rate(checkpoints, {"greedy", *args.ladder})
            minutes = (time.monotonic() - started) / 60
            print(f"{update * each:>11,} steps  {minutes:4.1f} min  {rating(row)}", flush=True)

    agent.save(HERE / "policy.npz")


if __name__ == "__main__":
    main()
