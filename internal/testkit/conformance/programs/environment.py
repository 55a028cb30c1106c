import os

print(dict(os.environ))
try:
    with open("/proc/self/environ", "rb") as file:
        print(file.read())
except OSError:
    pass
print("listed")
