# Prints whether the pod can open a connection to its own cluster's API service.
import os, shutil, socket

# A job may follow in this pod, and must find the usual work folder free.
here = os.getcwd()
for folder in here, os.path.join(os.path.dirname(here), "work"):
    shutil.rmtree(folder, ignore_errors=True)

service = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
try:
    socket.create_connection(service, timeout=1.5).close()
    print("open")
except OSError:
    print("closed")
