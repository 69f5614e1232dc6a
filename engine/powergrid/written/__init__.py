"""Positions as plain JSON. docs/game.md describes the format."""
