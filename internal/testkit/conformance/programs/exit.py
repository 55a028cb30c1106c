import sys

print("before")
sys.exit(int(ARG))
