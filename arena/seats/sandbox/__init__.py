"""Running a bot that nobody has vouched for, with bubblewrap. docs/sandbox.md has the promises.

bwrap (as an ordinary user; `drop_root` sees to that)
└── `init`, the first process of the sandbox
    └── the bot, and all that it starts: one process group, which one signal pauses
"""

from arena.seats.sandbox.mounts import require_sandbox

__all__ = ["require_sandbox"]
