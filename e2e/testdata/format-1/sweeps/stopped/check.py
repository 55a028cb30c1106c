import json

error = abs(int(submission) - int(open("answer.txt").read()))
print(json.dumps({"right": error == 0, "error": error}))
