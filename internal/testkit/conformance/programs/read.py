try:
    with open(ARG) as file:
        print(file.read())
except OSError:
    print("blocked")
