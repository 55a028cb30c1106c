# Arguments: KiB of data for each process, the number of processes, the command.
# The limits are set inside the user namespace, where they count its processes alone.
ulimit -c 0 && ulimit -d "$1" && { ulimit -u "$2" 2>/dev/null || ulimit -p "$2"; } && shift 2 && exec "$@"
