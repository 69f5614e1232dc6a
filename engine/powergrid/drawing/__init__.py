"""The board as an SVG, for notebooks and for the replay page."""

from powergrid.drawing.picture import LETTERS, board_svg, svg

__all__ = ["LETTERS", "board_svg", "svg"]
