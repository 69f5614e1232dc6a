"""The fixed limits and defaults of `ArenaService`. Others are in the league's `[server]` table."""

DEFAULT_ADDRESS = "127.0.0.1:50050"
GAMES_PER_BOT = 200  # where the league does not say
MAX_MESSAGE_BYTES = 64 * 2**10  # bytes, to the server
MAX_VERSION_LENGTH = 64
MAX_BOT_TOKEN_LENGTH = 1024
USUAL_SEATS, MAX_SEATS = 4, 16  # that one bot plays at once
CHUNK_BYTES = 60 * 2**10  # of an upload or a download, in one message
UPLOAD_PAUSE = 60  # seconds, at most, between two messages of an upload
USUAL_PAGE, MAX_PAGE = 50, 200  # games
