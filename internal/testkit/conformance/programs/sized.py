print("x" * (int(ARG) - 1))
