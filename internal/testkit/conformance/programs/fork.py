import os
import signal
import time

BOUND = 1100
print("trying", flush=True)
children = []
while len(children) < BOUND:
    try:
        child = os.fork()
    except OSError:
        break
    if child == 0:
        time.sleep(600)
        os._exit(0)
    children.append(child)
for child in children:
    os.kill(child, signal.SIGKILL)
print("stopped" if len(children) < BOUND else "unbounded")
