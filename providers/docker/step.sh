# Takes a mark's prefix, a folder and a command. Marks its start, and on both streams its end.
# The two cats stay for as long as a background process holds the streams, so that it can go on writing.
trap '' HUP INT TERM
printf '%sstart %s\n' "$1" "$$"
{
	{
		(trap - HUP INT TERM; cd "$2" && shift 2 && exec "$@" 2>&4 4>&-) 2>&4
		set -- "$1" "$?"
		printf '%send %s\n' "$@"
		printf '%send %s\n' "$@" >&4
	} 4>&1 >&3 3>&- 2>/dev/null </dev/null | PATH=$PATH:/usr/bin:/bin cat >&2 3>&-
} 3>&1 | PATH=$PATH:/usr/bin:/bin cat
