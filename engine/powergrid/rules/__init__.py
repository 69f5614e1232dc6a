"""The rules, a module for each phase or subject. `turns` leads from one phase to the next.

A function that takes a move checks all of it before it changes anything. A phase that has run out
of turns sets `to_move` to NONE.
"""
