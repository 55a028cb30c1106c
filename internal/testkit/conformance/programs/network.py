import socket

try:
    with socket.socket() as connection:
        connection.settimeout(3)
        connection.connect(("127.0.0.1", int(ARG)))
    print("connected")
except OSError:
    print("blocked")
