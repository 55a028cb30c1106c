# Arguments: the number of processes, the command.
# The limit is set inside the user namespace, where it counts its processes alone.
# Should the host run out of memory, its kernel ends a sandbox before anything else.
echo 1000 2>/dev/null >/proc/self/oom_score_adj
ulimit -c 0 && { ulimit -u "$1" 2>/dev/null || ulimit -p "$1"; } && shift && exec "$@"
