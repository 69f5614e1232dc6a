"""What a sandboxed bot may use. Sizes are in bytes."""

MEMORY = 2**30  # An entry's `memory` replaces this. Temporary files count too.
PROCESSES = 128  # Threads count too.
OPEN_FILES = 256  # for each process
TMP = 64 * 2**20
SHARED_MEMORY = 16 * 2**20  # /dev/shm
OUTPUT = 16 * 2**20  # in one game, or one build

BUILD_SECONDS = 120.0
BUILD_MEMORY = 2 * 2**30
BUILD_DISK = 512 * 2**20  # Its folder may hold this much, and so may its /tmp.
BUILD_FILES = 50_000
