import subprocess
import sys

subprocess.Popen([sys.executable, "-c", "import time; time.sleep(150)", ARG], start_new_session=True)
print("left")
