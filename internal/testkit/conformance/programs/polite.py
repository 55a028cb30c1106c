import sys

print(ARG)
print("aside", file=sys.stderr)
