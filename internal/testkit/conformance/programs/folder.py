import os
from pathlib import Path

Path("empty/inside/kept").write_bytes(b"\x00\xff")
print(*[name for name in ["tool", "plain"] if os.access(name, os.X_OK)], os.environ["TZ"])
