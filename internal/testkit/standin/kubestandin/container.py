# With no arguments, this is a container's first process. With some, it has that process run them on its own streams.
# One that is killed takes the container with it.
import json
import os
import socket
import subprocess
import sys
import threading
import time


def report(child: "subprocess.Popen[bytes]", client: socket.socket) -> None:
    code = child.wait()
    client.send(bytes([code if code >= 0 else 128 - code]))


def serve(client: socket.socket) -> None:
    argv, (stdin, stdout, stderr), _, _ = socket.recv_fds(client, 1 << 20, 3)
    child = subprocess.Popen(json.loads(argv), stdin=stdin, stdout=stdout, stderr=stderr, cwd="/", start_new_session=True)
    for stream in stdin, stdout, stderr:
        os.close(stream)
    threading.Thread(target=report, args=(child, client)).start()
    if not client.recv(1):
        os._exit(1)


os.chdir(os.environ["SOCKET_FOLDER"])
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
if len(sys.argv) == 1:
    link.bind(".container")
    link.listen()
    while True:
        threading.Thread(target=serve, args=link.accept()[:1]).start()
while link.connect_ex(".container"):
    time.sleep(0.01)
socket.send_fds(link, [json.dumps(sys.argv[1:]).encode()], [0, 1, 2])
ended = link.recv(1)
if ended:
    link.send(ended)
sys.exit(ended[0] if ended else 137)
