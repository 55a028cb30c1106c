print("before")
raise ValueError(ARG.upper())
