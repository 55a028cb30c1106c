import subprocess
import sys

subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", ARG], start_new_session=True)
print("left")
