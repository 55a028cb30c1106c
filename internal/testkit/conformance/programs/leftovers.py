import builtins
import os

paths = [os.path.join(folder, ARG) for folder in (".", "/tmp", "/dev/shm")]
dirty = hasattr(builtins, ARG) or any(os.path.exists(path) for path in paths)
setattr(builtins, ARG, True)
for path in paths:
    try:
        with open(path, "w") as file:
            file.write("left")
    except OSError:
        pass
print("dirty" if dirty else "clean")
