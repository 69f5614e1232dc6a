"""How `planner` thinks. `search` builds on it, in `searching`.

A `Survey` reads a position into machine words, and an `Outlook` guesses what is to come. `budget`
weighs a round's spending, for `plants`, `fuel` and `cities`, which each decide a phase. `turns`
puts them together. All worth is counted in Elektro.
"""
