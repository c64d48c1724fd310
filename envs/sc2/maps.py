"""The seven mini-games and their ids. This module does not need pysc2."""

from typing import NamedTuple

from rlcore.errors import UsageError, suggestion

REAL, SIMULATED = "SC2/", "SC2Sim/"
LOOPS_PER_SECOND = 16
CRASHED = "game_process_crashed"  # a key of `info`
# Each real game is a large process of its own.
REAL_GAMES, MAX_REAL_GAMES_IN_PLAY = 8, 4
SPACES = {
    "kind": "sc2",
    "observations": {"type": "FeatureLayers"},
    "actions": {"type": "FunctionCall"},
}


class MiniGame(NamedTuple):
    name: str
    seconds: int
    has_combat: bool = False  # it also ends when no Marine is left
    has_simulator: bool = False
    layout: str = "broad"  # the smallest that is enough to play it

    @property
    def loops(self) -> int:
        return self.seconds * LOOPS_PER_SECOND


MINI_GAMES = {
    game.name: game
    for game in (
        MiniGame("MoveToBeacon", 120, has_simulator=True, layout="lean"),
        MiniGame("CollectMineralShards", 120, has_simulator=True, layout="lean"),
        MiniGame("DefeatRoaches", 120, has_combat=True, has_simulator=True, layout="lean"),
        MiniGame("DefeatZerglingsAndBanelings", 120, has_combat=True),
        MiniGame("FindAndDefeatZerglings", 180, has_combat=True),
        MiniGame("CollectMineralsAndGas", 420),
        MiniGame("BuildMarines", 900),
    )
}
_SIMULATED_NAMES = [name for name, game in MINI_GAMES.items() if game.has_simulator]
IDS = [*(REAL + name for name in MINI_GAMES), *(SIMULATED + name for name in _SIMULATED_NAMES)]


def is_real_game(env_name: str) -> bool:
    return env_name.startswith(REAL)


def is_simulated(env_name: str) -> bool:
    return env_name.startswith(SIMULATED)


def is_starcraft(env_name: str) -> bool:
    return is_real_game(env_name) or is_simulated(env_name)


def find(env_name: str) -> MiniGame:
    prefix, _, name = env_name.partition("/")
    if env_name in IDS:
        return MINI_GAMES[name]
    if name in MINI_GAMES:
        raise UsageError(
            f"The simulator has only {', '.join(_SIMULATED_NAMES)}. {name} needs the real game: "
            f"--env_name={REAL}{name}"
        )
    siblings = [known for known in IDS if known.startswith(f"{prefix}/")]
    raise UsageError(f"There is no mini-game {name!r}.{suggestion(env_name, siblings)}")


def named_in(text: str) -> str | None:
    """Return the mini-game whose name is in a text, such as an experiment's path."""
    letters = "".join(filter(str.isalpha, text)).lower()
    return next((name for name in MINI_GAMES if name.lower() in letters), None)
