"""Runs a candidate and then a program as one __main__, with params in it.

The build adds a call of run below. Whatever is needed before the user's code
runs is imported first, so that no declared file can stand in for it.
"""
import json
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
WORK = os.path.dirname(HERE)


class SeedOnImport:
    """Seeds the random module when it is first imported, and costs nothing until then."""

    def __init__(self, noise):
        self.noise = noise

    def find_spec(self, name, path=None, target=None):
        if name != "random":
            return None
        for finder in sys.meta_path:
            spec = finder is not self and finder.find_spec(name, path)
            if spec:
                self.loader, spec.loader = spec.loader, self
                return spec
        return None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        if hasattr(module, "SystemRandom"):  # and so not a declared random.py
            module.seed(self.noise)


def read(name):
    with open(os.path.join(HERE, name), "rb") as file:
        return file.read()


def report(error, sources):
    """Prints a traceback of the user's frames, under the user's file names."""
    try:
        import linecache
        import traceback

        for name, source in sources:
            lines = [line + "\n" for line in source.decode("utf-8", "replace").split("\n")]
            linecache.cache[name] = (len(source), None, lines, name)
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        text = "".join(traceback.format_exception(type(error), error, frames))
        text = text.replace('File "' + WORK + os.sep, 'File "')
    except Exception:  # out of memory, most likely
        text = type(error).__name__ + ": " + str(error) + "\n"
    sys.__stderr__.write(text)


def run(params, submission, noise, program, has_candidate):
    sys.stdout.reconfigure(encoding="utf-8", errors="strict", newline="\n")
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    sys.dont_write_bytecode = True

    sources = []
    if has_candidate:
        name, source = read("candidate").split(b"\n", 1)
        sources.append((json.loads(name), source))
    if program:
        sources.append((program, read("program")))

    folder = os.path.dirname(sources[-1][0])
    folders = [os.path.join(WORK, folder), WORK] if folder else [WORK]
    sys.path[:] = folders + [path for path in sys.path if path != HERE]

    if noise and "random" in sys.modules:
        sys.modules["random"].seed(noise)
    elif noise:
        sys.meta_path.insert(0, SeedOnImport(noise))

    main = type(sys)("__main__")
    main.params = json.loads(params)
    if submission:
        main.submission = json.loads(submission)
    sys.modules["__fanseal__"], sys.modules["__main__"] = sys.modules["__main__"], main
    try:
        for name, source in sources:
            main.__file__ = name
            sys.argv = [name]
            exec(compile(source, name, "exec", dont_inherit=True), vars(main))
    except SystemExit:
        raise
    except BaseException as error:
        report(error, sources)
        sys.exit(1)
