import contextlib
import os

BOUND_MIB = 1024


def fills(path):
    try:
        with open(path, "wb", buffering=0) as file:
            for _ in range(BOUND_MIB):
                file.write(b"x" * (1 << 20))
        return True
    except OSError:
        return False
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


print("trying", flush=True)
print("unbounded" if any(map(fills, ["fanseal-filler", "/tmp/fanseal-filler"])) else "stopped")
