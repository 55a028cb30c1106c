import sys

while True:
    try:
        print("x" * 1023, file=getattr(sys, ARG))
    except OSError:
        pass  # A flood that shrugs off a closed pipe must still be stopped.
