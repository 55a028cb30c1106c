# Runs its arguments with the API service's port open, as in a pod whose policies nothing enforces.
import os, socket, sys

listener = socket.create_server((os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])))
listener.set_inheritable(True)
os.execvp(sys.argv[1], sys.argv[1:])
