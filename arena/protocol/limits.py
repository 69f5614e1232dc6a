"""The fixed limits and defaults of `ArenaService`. Others are in the league's `[server]` table."""

DEFAULT_ADDRESS = "127.0.0.1:50050"
GAMES_PER_BOT = 200  # where the league does not say
LARGEST_MESSAGE = 64 * 2**10  # bytes, to the server
LONGEST_VERSION = 64
LONGEST_BOT_TOKEN = 1024
USUAL_SEATS, MAX_SEATS = 4, 16  # that one bot plays at once
USUAL_PAGE, LONGEST_PAGE = 50, 200  # games
