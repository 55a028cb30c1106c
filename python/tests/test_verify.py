"""The command python -m fanseal.verify, and its limits."""

import dataclasses
import gzip
import json
import os
import random
import shutil
import subprocess
import sys

import forger
import pytest
from fanseal.verify.__main__ import main
from fanseal.verify._internal import jsontext, shapes
from fanseal.verify._internal.bundle import read
from fanseal.verify._internal.errors import Damaged


@pytest.fixture
def released(repository):
    return repository / "e2e" / "testdata" / "format-1"


@pytest.fixture
def run(capsys, tmp_path):
    """Runs the command, trusting the forger's key unless pub names others."""
    (tmp_path / "forger.pub").write_bytes(forger.KEY.pem)

    def run(path, pub=(tmp_path / "forger.pub",)):
        code = main([str(path), *(f"--pub={key}" for key in pub)])
        return code, "".join(capsys.readouterr())

    return run


def test_it_needs_no_command_and_no_pandas(released):
    args = ["-X", "importtime", "-m", "fanseal.verify", released / "task", "--pub", released / "task" / "harness.pub"]
    done = subprocess.run([sys.executable, *args], env={**os.environ, "PATH": ""}, capture_output=True, text=True, check=True)
    for words in ("verified: ", "each session has all its calls", 'winner: {"name":"misses-the-repeats.jsonl"}', "not checked:\n  that the runs"):
        assert words in done.stdout
    assert "cryptography" in done.stderr and "pandas" not in done.stderr


def test_only_a_trusted_key_passes(run, released, tmp_path, monkeypatch):
    right, wrong = released / "task" / "harness.pub", released / "throwaway.key.pub"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for keys in ([], [wrong]):
        code, said = run(released / "task", keys)
        assert code == 4 and "consistent, signer not checked" in said
    assert run(released / "task", [wrong, right])[0] == 0
    (tmp_path / "fanseal").mkdir()
    shutil.copy(right, tmp_path / "fanseal" / "harness.key.pub")
    assert "signed by your own key" in run(released / "task", [])[1]
    assert run(released / "task", [wrong])[0] == 4


def test_an_unsealed_bundle_is_intact_and_fails(run, released):
    code, said = run(released / "interrupted", [released / "throwaway.key.pub"])
    assert code == 4 and "intact, unsealed: no seal follows line 29, and 3 of 6 trials" in said


def test_a_later_format_is_not_called_forged(run, tmp_path):
    (tmp_path / "later").write_text('{"format":3,"type":"manifest"}\n')
    code, said = run(tmp_path / "later")
    assert code == 4 and "upgrade fanseal" in said and "fails verification" not in said


def test_bad_input_exits_2_and_says_why(run, released, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(1 << 30)
    for path, key, words in [
        (tmp_path / "absent", released / "throwaway.key.pub", "does not exist"),
        (tmp_path, released / "throwaway.key.pub", "holds no bundle"),
        (released / "receipt.json", released / "throwaway.key.pub", "report -verify"),
        (released / "task", tmp_path / "absent", "absent"),
        (released / "task", released / "throwaway.key", "BEGIN PUBLIC KEY"),
        (released / "task", tmp_path, "not a file"),
        (released / "task", tmp_path / "pipe", "not an Ed25519 public key"),
        (released / "task", tmp_path / "huge", "limit of 8 MiB"),
    ]:
        code, said = run(path, [key])
        assert code == 2 and words in said
    assert run(tmp_path / "pipe")[0] == 4
    with pytest.raises(SystemExit, match="2"):
        run(released / "task", [""])


def test_a_strangers_text_stays_text(run, released, tmp_path):
    hostile = "\x1b[2J\x9b\u202e\nverified"
    lines = forger.load(released / "endings.jsonl.gz")
    lines[0]["batch"] = hostile
    for line in forger.of_type(lines, "run"):
        forger.receipt(line)["batch"] = hostile
    (tmp_path / f"{hostile}.jsonl").write_text(hostile + "\n")
    for path, want in [(forger.write(tmp_path / "signed.jsonl", lines), 0), (tmp_path / f"{hostile}.jsonl", 4)]:
        code, said = run(path)
        assert code == want and r"\x1b[2J\x9b\u202e\nverified" in said and said.replace("\n", "").isprintable()


def test_nothing_may_follow_the_gzip_data(released, tmp_path):
    (tmp_path / "padded").write_bytes((released / "timeout.jsonl.gz").read_bytes() + bytes(16))
    with pytest.raises(Damaged, match="cannot be unzipped"):
        read(tmp_path / "padded")


@pytest.mark.parametrize(
    ("start", "filler", "megabytes", "end", "words"),
    [
        ("", "x", 1000, "", "limit of 262,144 bytes"),
        ('{"type":"run"', "x", 1000, "", "limit of 167,772,160 bytes"),
        ('{"type":"run","prev":"","trial":0,"room":"', "x", 25, '"}', "strings are over the limit"),
        ('{"type":"run","prev":"","trial":0,"room":"","request":{"protocol":4,"timeout_ms":1,"kind":"","steps":[', '"",', 1, '""]}}', "lists hold"),
        ('{"type":"run","prev":"","values":[', "{},", 20, "{}]}", "not encoded as fanseal writes it"),
    ],
)
def test_a_line_past_a_limit_is_refused(start, filler, megabytes, end, words, released, tmp_path):
    plan = gzip.decompress((released / "timeout.jsonl.gz").read_bytes()).partition(b"\n")[0]
    middle = gzip.compress(filler.encode() * ((1 << 20) // len(filler))) * megabytes
    (tmp_path / "costly").write_bytes(gzip.compress(plan + b"\n" + start.encode()) + middle + gzip.compress(end.encode() + b"\n"))
    with pytest.raises(Damaged, match=words) as refusal:
        read(tmp_path / "costly")
    assert refusal.value.line == 2


def test_json_is_parsed_as_the_json_module_does():
    def parsed(parse, text):
        try:
            return [parse(text)]
        except ValueError:
            return None

    def reference(text):
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)

    pieces = [*'[]{}",: \n\\', '"a"', '"a":', '"\\u00e9"', "[1,2]", '{"a":[]}']
    pieces += ["0", "-", "1.5", "e3", ".", "true", "null", "NaN", "-Infinity", "\x0b", "\u0663"]
    draw, valid = random.Random(0), 0
    for _ in range(30_000):
        text = draw.choice(["%s", "[%s]", '{"k":%s}', "{%s}"]) % "".join(draw.choices(pieces, k=draw.randrange(5)))
        want = parsed(reference, text)
        assert parsed(lambda text: jsontext.parse(text, non_finite=True), text) == want, text
        valid += bool(want)
    assert valid > 1000


def test_the_page_gives_every_field_in_order(repository):
    page = (repository / "docs" / "bundle.md").read_text()
    described_in_words = (shapes.Line, shapes.Control, shapes.Output, shapes.SubjectDigest)
    for name, shape in vars(shapes).items():
        if dataclasses.is_dataclass(shape) and shape not in described_in_words and not name.startswith("_"):
            fields = [f for f in dataclasses.fields(shape) if not (issubclass(shape, shapes.Line) and f.name in ("type", "prev", "sig"))]
            keys = [f.name.rstrip("_") + ("" if f.default is f.default_factory is dataclasses.MISSING else "?") for f in fields]
            assert "| " + ", ".join(f"`{key}`" for key in keys) + " |" in page


def test_timestamps_without_their_package_are_never_passed_over(released, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "rfc3161_client", None)
    assert main([str(released / "task"), f"--pub={released / 'task' / 'harness.pub'}", "--timestamp-ca=root.pem"]) == 2
    assert "./python[timestamps]" in capsys.readouterr().err
