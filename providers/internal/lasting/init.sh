# Runs beside a session's programs. It ends when its input does, or after $1 seconds.
# A line has a signal and the groups that get it. Any line makes it reap the orphans that have ended.
# It forks for none of this, so it works when no process can start.
trap exit ALRM
trap '' HUP INT TERM
(sleep "$1" && kill -ALRM $$) >/dev/null 2>&1 &
while read -r line; do
	[ -z "$line" ] || kill -$line
	jobs
done >/dev/null 2>&1
