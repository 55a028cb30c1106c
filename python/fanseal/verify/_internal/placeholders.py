"""Fills a trial's params into the words of a command or its environment."""

import re
from collections.abc import Callable

from . import jsontext, params
from .trials import Trial

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
_STRING_OR_WORD = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|true|false|null')
_IN_PYTHON = {"true": "True", "false": "False", "null": "None"}


def _word(value: str) -> str:
    return str(jsontext.parse(value)) if value.startswith('"') else value


def _python_word(value: str) -> str:
    return _word(_STRING_OR_WORD.sub(lambda found: _IN_PYTHON.get(found[0], found[0]), value))


def _flag(name: str, value: str) -> list[str]:
    if value in ("false", "null"):
        return []
    items = [] if value == "true" else jsontext.items(value)
    return [f"--{name}={_word(value)}"] if items is None else [f"--{name}", *map(_word, items)]


# The whole words that stand for every member, and the words that each gives for one.
_OPTIONS: dict[str, Callable[[str, str], list[str]]] = {
    "${args}": lambda name, value: [f"--{name}={_word(value)}"],
    "${flags}": _flag,
    "${wandb:args}": lambda name, value: [f"--{name}={_python_word(value)}"],
    "${wandb:args_no_hyphens}": lambda name, value: [f"{name}={_python_word(value)}"],
    "${wandb:args_append_hydra}": lambda name, value: [f"+{name}={_python_word(value)}"],
    "${wandb:args_override_hydra}": lambda name, value: [f"++{name}={_python_word(value)}"],
    "${wandb:args_no_equals}": lambda name, value: [f"--{name}", _python_word(value)],
    "${wandb:args_no_boolean_flags}": lambda name, value: _flag(name, value) if value in ("true", "false") else [f"--{name}={_python_word(value)}"],
}


def _look_up(values: dict[str, str], path: str) -> str:
    """A member with the very name wins, and then the shortest name that leads to something."""
    places = [(values, path)]
    while places:
        members, name = places.pop()
        if name in members:
            return members[name]
        for outer in sorted((outer for outer in members if name.startswith(f"{outer}.")), reverse=True):
            places.append((jsontext.members(members[outer]), name[len(outer) + 1 :]))
    return ""


def fill(words: list[str], trial: Trial) -> list[str]:
    values = dict(reversed(trial.members))
    fixed = {None: "${", "": trial.noise.decode(), "params": ".fanseal/params.json"}
    filled = []
    for word in words:
        is_macro = word == "${args}" or word[2:-1] not in values
        if is_macro and word in _OPTIONS:
            filled += [option for member in trial.members[bool(trial.entry) :] for option in _OPTIONS[word](*member)]
        elif is_macro and word == "${wandb:args_json}":
            filled.append(params.text(trial.members).decode())
        else:
            filled.append(_PLACEHOLDER.sub(lambda found: fixed.get(found[1]) or _word(_look_up(values, found[1])), word))
    return filled
