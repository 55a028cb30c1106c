import os

os.kill(os.getpid(), int(ARG))
