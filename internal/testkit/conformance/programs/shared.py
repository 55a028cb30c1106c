# Eight processes hold the same ARG MiB, which is within the limit only if it counts once.
import os
import time

kept = b"x" * (int(ARG) << 20)
hold, release = os.pipe()
for _ in range(7):
    if os.fork() == 0:
        os.close(release)
        os.read(hold, 1)
        os._exit(0)
print("shared", flush=True)
time.sleep(1)  # for a room that polls to see them all
os.close(release)
for _ in range(7):
    os.wait()
