"""Loads the keys that the reader trusts."""

import os
import stat
import sys
from pathlib import Path

from .errors import BadInput, Damaged
from .keys import Key
from .shapes import Digest

_MOST_BYTES = 8 << 20


def rooms(files: list[str]) -> dict[Digest, str]:
    """Describes the one key in each file, by its ID."""
    return {_load(Path(file), alone=True).id: f"the key in {file}" for file in files}


def signers(files: list[str]) -> dict[Digest, str]:
    """Describes each trusted key, by its ID. Without files, that is the reader's own key, if there is one."""
    if files:
        return {_load(Path(file)).id: f"the key in {file}" for file in files}
    own = _config_folder() / "fanseal" / "harness.key.pub"
    return {_load(own).id: "your own key"} if own.is_file() else {}


def _config_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.path.expandvars("%AppData%"))
    if sys.platform == "darwin":
        return Path(os.path.expanduser("~/Library/Application Support"))
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _open_at_once(path: str, flags: int) -> int:
    """Opens a pipe without waiting for a writer."""
    if sys.platform == "win32":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def read_small(path: Path, most_bytes: int = _MOST_BYTES) -> bytes:
    """Reads a file or a pipe that the reader has named."""
    if stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFIFO):
        raise BadInput(f"{path} is not a file")
    with open(path, "rb", opener=_open_at_once) as file:
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise BadInput(f"{path} is larger than the limit of {most_bytes >> 20} MiB")
    return content


def _load(path: Path, alone: bool = False) -> Key:
    text = read_small(path)
    if alone and text.count(b"-----BEGIN PUBLIC KEY-----") > 1:
        raise BadInput(f"{path} holds more than one key; give each its own file, and repeat --room-pub")
    try:
        return Key(text)
    except Damaged:
        raise BadInput(f"{path} is not an Ed25519 public key; name a file that starts with -----BEGIN PUBLIC KEY-----") from None
