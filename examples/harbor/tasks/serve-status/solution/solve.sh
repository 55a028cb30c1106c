#!/bin/bash
echo ready >status
python3 -m http.server --bind 127.0.0.1 8000 &
until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done
