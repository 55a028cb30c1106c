print(ARG)
