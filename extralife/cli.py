"""The command line: runs one mode, and turns what happened into an exit status."""

import contextlib
import dataclasses
import json
import signal
import sys
import time
from typing import Any

from extralife.shadowing import ShadowedPackageError, refuse_shadowed_packages


def main(arguments: list[str] | None = None) -> int:
    started = time.monotonic()
    try:
        refuse_shadowed_packages()
        return _run(sys.argv[1:] if arguments is None else arguments, started)
    except ShadowedPackageError as error:
        return _fail(error, 2)
    except KeyboardInterrupt as interruption:
        return _fail(str(interruption) or "Interrupted.", 128 + signal.SIGINT)


def _run(arguments: list[str], started: float) -> int:
    # Imported only now that the packages are known to be ours.
    from extralife import flags
    from rlcore.errors import RunError, UsageError
    from rlcore.signals import leave
    from rlcore.streams import redirected

    signal.signal(signal.SIGTERM, leave)
    try:
        command = flags.parse(arguments)
        if command.mode == "help":
            print(flags.help_page())
            return 0
        from extralife import playing, training

        with redirected(1, to=2) if command.json else contextlib.nullcontext():
            if command.mode == "play":
                result: dict[str, Any] = playing.play(command.settings)
            elif command.output and command.mode == "record":
                from extralife.recording import record  # only StarCraft waits for pysc2's import

                result = record(command.settings, command.output, command.replays)
            elif command.output:
                result = playing.convert(command.settings, command.output)
            else:
                result = dataclasses.asdict(training.train(command.settings, started)[1])
                if result["stages"] is None:
                    del result["stages"]
    except UsageError as error:
        return _fail(error, 2)
    except (RunError, OSError) as error:
        return _fail(error, 1)
    if command.json:
        print(json.dumps(result))
    return 128 + result["signal"] if result.get("signal") else 0


def _fail(message: object, status: int) -> int:
    print(f"extralife: {message}", file=sys.stderr)
    return status
