"""How `search` thinks.

A `Menu` lists a few turns and describes each in numbers: `auction_menus`, `fuel_menu` and
`build_menu` make them. The learnt `Policy` picks from a menu at once, and plays in a `Simulation`.

For a real move, `choices` proposes turns, `playouts` tries them in simulations, `prospects` judges
where they lead, with `ground` for the map, and a `race` picks one before the `deadline`. A
`Deliberation` runs these. `rivals` keeps track of who plays like the planner. The policy and the
prospects are each a `Network`, trained by bots/training.
"""
