"""How `planner` thinks. `search` uses the same thinking for every seat of its playouts.

A `Survey` reads a position into machine words, and an `Outlook` guesses what is to come. `budget`
weighs a round's spending, for `plants`, `fuel` and `cities`, which each decide a phase. `turns`
puts them together. All worth is counted in Elektro.

For `search`, `choices` proposes turns, `playouts` tries them, `prospects` judges where they lead,
and a `race` picks one.
"""
