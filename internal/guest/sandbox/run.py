# The runner: reads one job from stdin and runs it in this process.
# Arguments: the script's path if the work folder is ready, and the token.
def run() -> None:
    import sys

    # The current folder may hold the user's own json.py.
    sys.path[:] = filter(None, sys.path)
    # json is loaded while the sandbox waits, since every program needs it.
    import json  # noqa: F401
    import os

    # A fork server may have compiled the script.
    token, compiled = sys.argv.pop(), vars(sys).pop("fanseal_compiled", {})

    def mark(fd: int, words: str) -> None:
        os.write(fd, f"\x1e{token}:{words}\n".encode())

    def read(size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            data += os.read(0, min(size - len(data), 1 << 20)) or sys.exit(1)
        return data

    def field() -> bytearray:
        return read(int(read(8), 16))

    def unpack() -> str:
        work = os.path.join(os.environ.get("TMPDIR") or "/tmp", "work")
        try:
            os.mkdir(work)
        except FileExistsError:
            work += "-" + token
            os.mkdir(work)
        os.chdir(work)

        main, made = field().decode(), {""}
        for _ in range(int(field())):
            name, kind, content = field().decode(), field(), field()
            folder = name if kind == b"folder" else name.rpartition("/")[0]
            if folder not in made:
                os.makedirs(folder, exist_ok=True)
                made.add(folder)
            if kind != b"folder":
                file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
                while content:
                    del content[: os.write(file, content)]
                os.close(file)
            if kind == b"executable":
                os.chmod(name, 0o755)
        return main

    main = sys.argv[1] if len(sys.argv) > 1 else unpack()
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)

    # From here on it is as if the command had been "python3 main".
    sys.argv[:] = [main]
    sys.path.insert(0, os.path.dirname(os.path.abspath(main)))
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    scope = sys.modules["__main__"].__dict__
    del scope["run"]
    scope["__file__"] = main

    mark(1, "start")
    mark(2, "start")
    try:
        with open(main, "rb", 0) as script:
            source = script.read()
        exec(compiled.get((main, source)) or compile(source, main, "exec"), scope)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)


run()
