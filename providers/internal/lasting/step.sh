# Takes a mark's prefix, and runs the first line of its input. Both streams get the marks of its start and its end.
# The two cats stay for as long as a background process holds the streams, so that it can go on writing.
trap '' HUP INT TERM
# The start mark goes round them, since a command may kill them at once.
exec 5>&1 6>&2
# enter takes the prefix and a folder. The mark has this group, and the one that the command may make for itself.
enter() {
	cd "$2" || { [ -d "$2" ] && exit 1; exit 2; }
	read -r fanseal_pid fanseal_line </proc/self/stat
	printf '%sstart %s %s\n' "$1" "$$" "$fanseal_pid" >&5
	printf '%sstart %s %s\n' "$1" "$$" "$fanseal_pid" >&6
	exec 5>&- 6>&-
}
# more prints so many bytes of the input.
more() { PATH=$PATH:/usr/bin:/bin head -c "$1"; }
{
	{
		(trap - HUP INT TERM; exec 2>&4 4>&-; IFS= read -r fanseal_line && eval "$fanseal_line")
		set -- "$1" "$?"
		printf '%send %s\n' "$@"
		printf '%send %s\n' "$@" >&4
	} 4>&1 >&3 3>&- 2>/dev/null | PATH=$PATH:/usr/bin:/bin cat >&2 3>&-
} 3>&1 | PATH=$PATH:/usr/bin:/bin cat
