# Process 1 beside a task's own programs. It ends when its input does, or after $1 seconds.
# A line names a process group to kill. Any line makes it reap the orphans that have ended.
# It forks for none of this, so it works when no process can start.
trap exit ALRM
(sleep "$1" && kill -ALRM 1) &
while read -r group; do
	[ -z "$group" ] || kill -9 "-$group"
	jobs
done >/dev/null 2>&1
