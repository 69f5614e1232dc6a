// A game as a row of positions. Position n is the one after n moves.

/** Adds `positions`, `rounds` (where each starts) and `faults` to what the server sent. */
export function unpack(game) {
  const positions = [game.opening];
  for (const { changes } of game.moves) positions.push(changed(positions.at(-1), changes));
  const rounds = positions.flatMap(({ round }, n) =>
    round === positions[n - 1]?.round ? [] : [{ round, start: n }],
  );
  const faults = game.seats
    .flatMap(({ fault, name }, seat) =>
      fault ? [{ ...fault, seat, name, move: Math.min(fault.move, game.moves.length) }] : [],
    )
    .sort((a, b) => a.move - b.move);
  return { ...game, positions, rounds, faults, last: game.moves.length };
}

function changed(old, changes) {
  if (!isTable(old) || !isTable(changes)) return changes;
  return {
    ...old,
    ...Object.fromEntries(
      Object.entries(changes).map(([key, value]) => [key, changed(old[key], value)]),
    ),
  };
}

const isTable = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
