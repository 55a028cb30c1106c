import os
import signal
import threading
import time

if ARG == "stops":
    os.kill(os.getpid(), signal.SIGSTOP)
if ARG == "crowds":
    os.nice(19)
    os.fork()
    os.fork()
    while True:
        pass
threading.Thread(target=time.sleep, args=[600]).start()
time.sleep(600)
