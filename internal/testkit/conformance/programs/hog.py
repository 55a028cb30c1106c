import time

kept = [b"x" * (1 << 20) + bytes(i % 2 + 1) for i in range(int(ARG))]
print("kept", len(kept))
time.sleep(600)  # until a room that polls has seen it
