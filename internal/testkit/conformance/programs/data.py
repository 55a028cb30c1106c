with open(ARG, "rb") as file:
    print(file.read().hex())
