"""Positions as plain JSON. docs/engine.md describes the format."""
