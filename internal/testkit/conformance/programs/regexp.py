import re

print(re.match(r"(a|aa)+\1b", "a" * 90 + "!b"))
