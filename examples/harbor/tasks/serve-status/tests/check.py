import json
from pathlib import Path
from urllib.request import urlopen

try:
    body = urlopen("http://127.0.0.1:8000/status", timeout=10).read()
except OSError as error:
    print("no answer:", error)
    body = None

rewards = {"answers": int(body is not None), "ready": int(body is not None and body.strip() == b"ready")}
Path("/logs/verifier/reward.json").write_text(json.dumps(rewards))
