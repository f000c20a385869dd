"""Run a `ceta` command, and die by SIGKILL in the middle of writing the third shard."""

import os
import signal
import sys

from ceta_nb.cli.app import main
from ceta_nb.data.formats import shards

write_shard = shards.write_shard


def then_die(tables):
    yield next(tables)
    os.kill(os.getpid(), signal.SIGKILL)


def write_or_die(path, schema, tables, note):
    write_shard(path, schema, then_die(tables) if path.stem.endswith("2") else tables, note)


if __name__ == "__main__":
    shards.write_shard = write_or_die
    main(sys.argv[1:])
