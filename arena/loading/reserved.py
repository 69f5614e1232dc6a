"""The names of modules that a file beside a bot never replaces.

Any other module of the bot's folder comes before the standard library's, as under `python bot.py`.
The list is fixed, so that what a bot imports does not depend on what its process already has.
"""

import sys

_USED_BY_THE_ARENA = """
abc array ast asyncio atexit base64 binascii bisect builtins bz2 calendar codecs collections
concurrent contextlib contextvars copy copyreg dataclasses datetime difflib dis encodings enum errno
faulthandler fcntl fnmatch functools gc genericpath hashlib heapq hmac importlib inspect io
ipaddress itertools json keyword linecache locale logging lzma marshal math ntpath numbers opcode
operator os pathlib pickle pkgutil posix posixpath queue random re reprlib secrets select selectors
shutil signal site socket ssl stat string struct subprocess sys tempfile textwrap threading time
token tokenize tomllib traceback types typing unicodedata urllib warnings weakref zipimport zlib
"""

RESERVED = frozenset(
    ["__main__", "arena", "powergrid", "powergrid_bots", *_USED_BY_THE_ARENA.split()]
    + [name for name in sys.stdlib_module_names if name.startswith("_")]
)
