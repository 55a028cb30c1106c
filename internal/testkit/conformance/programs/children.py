# Four children take 128 MiB each. When one dies, the program either ends well or waits for ever.
import os
import signal
import time

children = []
for _ in range(4):
    children.append(os.fork())
    if children[-1] == 0:
        kept = b"x" * (128 << 20)
        time.sleep(600)
        os._exit(0)
children.remove(os.wait()[0])
for child in children:
    os.kill(child, signal.SIGKILL)
if ARG == "hang":
    time.sleep(600)
