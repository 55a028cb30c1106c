# With no arguments, this is a container's first process. With some, it has that process run them on its own streams.
# One that is killed takes the container with it.
import json, os, socket, subprocess, sys, threading, time

os.chdir(os.environ["SOCKET_FOLDER"])
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def serve(client):
    argv, streams, _, _ = socket.recv_fds(client, 1 << 20, 3)
    child = subprocess.Popen(json.loads(argv), stdin=streams[0], stdout=streams[1], stderr=streams[2], cwd="/", start_new_session=True)
    for stream in streams:
        os.close(stream)
    threading.Thread(target=lambda: client.send(bytes([code if (code := child.wait()) >= 0 else 128 - code]))).start()
    if not client.recv(1):
        os._exit(1)


if len(sys.argv) == 1:
    link.bind(".container")
    link.listen()
    while True:
        threading.Thread(target=serve, args=link.accept()[:1]).start()
while link.connect_ex(".container"):
    time.sleep(0.01)
socket.send_fds(link, [json.dumps(sys.argv[1:]).encode()], [0, 1, 2])
code = link.recv(1)
if code:
    link.send(code)
sys.exit(code[0] if code else 137)
