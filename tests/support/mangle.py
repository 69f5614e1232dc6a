"""Seeded damage to JSON-like data, for fuzzing whatever reads it."""

import copy

ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    7,
    13,
    61,
    2**70,
    1.5,
    float("nan"),
    "",
    "x\0",
    "trust",
    [],
    {},
    [[]],
]


def mangled(data, rng):
    """A copy with one to three values replaced, removed, doubled or swapped for another."""
    data = copy.deepcopy(data)
    for _ in range(rng.randint(1, 3)):
        holder, key = _somewhere(data, rng)
        kind = rng.random()
        if kind < 0.15:
            del holder[key]
        elif kind < 0.25 and isinstance(holder, list):
            holder.append(copy.deepcopy(holder[key]))
        elif kind < 0.5:
            source, other = _somewhere(data, rng)
            holder[key] = copy.deepcopy(source[other])
        elif kind < 0.7 and type(holder[key]) is int:
            holder[key] += rng.choice([-1, 1])
        else:
            holder[key] = copy.deepcopy(rng.choice(ODD))
    return data


def _somewhere(holder, rng):
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8:
        return _somewhere(holder[key], rng)
    return holder, key
