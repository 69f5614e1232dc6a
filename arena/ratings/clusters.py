"""How much the bots' scores vary from deal to deal.

The pairs of one game are not independent, and neither are the games of one deal. So the deal is
the unit of evidence: these are the middle of the cluster-robust "sandwich" covariance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from arena.ratings.strengths import chances
from arena.ratings.tally import Block, Floats, Ints, Tally

_DEALS_AT_ONCE = 2**14


class Scatter(NamedTuple):
    covariance: Floats  # of the bots' total scores
    deals: Ints  # how many each bot has played against another bot


def scatter(tally: Tally, strengths: Floats) -> Scatter:
    """Sum `g gᵀ` over the D deals, times D/(D-1), where `g` is a deal's score less the expected."""
    size = len(strengths)
    edges = (chances(strengths) - 0.5).ravel()
    total, deals, count = np.zeros((size, size)), np.zeros(size, np.int64), 0
    for blocks in _whole_deals(tally.blocks):
        residuals = np.concatenate([_residuals(block, edges, size).ravel() for block in blocks])
        by_deal = _by_deal(blocks, residuals, np.arange(size))
        total += (by_deal.T @ by_deal).toarray()
        entries = np.diff(by_deal.indptr)
        deals += np.bincount(by_deal.indices[(entries > 1).repeat(entries)], minlength=size)
        count += int((entries > 1).sum())
    return Scatter(total * count / max(count - 1, 1), deals)


def shared_deals(tally: Tally, labels: Ints) -> "sparse.csr_array":
    """`[a, b]` is how many deals had both a bot with the label `a` and one with the label `b`."""
    size = len(labels)
    total = sparse.csr_array((size, size), dtype=np.int64)
    for blocks in _whole_deals(tally.blocks):
        seats = sum(block.bots.size for block in blocks)
        present = (_by_deal(blocks, np.ones(seats), labels) > 0).astype(np.int64)
        total += present.T @ present
    return total


def _by_deal(blocks: list[Block], figures: Floats, labels: Ints) -> "sparse.csr_array":
    """The seats' figures, summed by deal and by label. A sum of 0 is still an entry."""
    rows = np.concatenate([block.deals.repeat(block.bots.shape[1]) for block in blocks])
    columns = labels[np.concatenate([block.bots.ravel() for block in blocks])]
    shape = _DEALS_AT_ONCE, len(labels)
    return sparse.csr_array((figures, (rows % _DEALS_AT_ONCE, columns)), shape=shape)


def _residuals(block: Block, edges: Floats, size: int) -> Floats:
    """Each seat's score less its expected score. Terms between copies cancel in a bot's sum."""
    bots = block.bots.T.astype(np.intp)
    expected = np.zeros(bots.shape)
    for rival in bots:
        expected += edges.take(bots * size + rival)
    return block.leads / 2 - expected.T


def _whole_deals(blocks: list[Block]) -> Iterator[list[Block]]:
    """Cut the games into parts of bounded size, without cutting through a deal."""
    spans = [(block.deals.min(), block.deals.max(), block) for block in blocks]
    for first in range(0, max((high for _, high, _ in spans), default=-1) + 1, _DEALS_AT_ONCE):
        last = first + _DEALS_AT_ONCE
        near = [block for low, high, block in spans if low < last and high >= first]
        if near:
            yield [_select(block, first, last) for block in near]


def _select(block: Block, first: int, last: int) -> Block:
    rows = np.flatnonzero((block.deals >= first) & (block.deals < last))
    return Block(*(column.take(rows, axis=0) for column in block))
