mkdir site && echo ready >site/status
nohup python3 -m http.server --directory site --bind 127.0.0.1 8000 >server.log 2>&1 &
until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done
