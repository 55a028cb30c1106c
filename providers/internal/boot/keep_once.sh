# The keeper of one run, in a sandbox where a service starts each command.
# Arguments after keep.sh's: the payload's file or "-", and the command.
#
# Its exit code, which no program can forge, is 70 only if it leaves the sandbox as it found it.
# So the next keeper can trust what it finds there, its own notes included.
notes=/tmp/.$token-places assembly=/tmp/.$token-assemble unfit=
if [ "$1" != - ]; then
	exec <"$1"
	tool rm -f "$1" || unfit=74
fi
shift
if [ -e "$assembly" ]; then
	sh "$assembly" </dev/null 2>&4 || exit 1
	tool rm -f "$assembly"
fi

# find_places lists the files and folders under which a program could change something.
find_places() {
	tool find / -maxdepth 0 -writable -printf '' || return
	while read -r _ mount kind options _; do
		case $kind:$options in proc:* | sysfs:* | devpts:* | *:ro*) continue ;; esac
		tool find "$(printf %b "$mount")" -xdev \( -type d -o -type f \) \( -writable -o -uid "$user" \) -prune -print
	done </proc/self/mounts
	return 0
}

# state adds each such file's time of change to the survey. Only root can set that back.
state() {
	survey || return
	# A write through a mapping may leave a file's times as they were.
	while read -r line; do printf '%s\n' "$line"; done <"$notes"
	IFS=$newline
	set -f -- $places
	# Devices may be shared with the host. Asking for a time first shows find the type of one that is mounted over a file.
	set -- "$@" -xdev -printf '%.0C@' -type c
	# The service may be gathering the output in files.
	for entry in /tmp /dev/shm /dev/mqueue $spools; do set -- "$@" -o -path "$entry"; done
	tool find "$@" -o -printf '%p %i %C@\n'
	return 0 # some folders may be closed to this user
}

# end_strangers kills the processes that were not here before the run, and succeeds once none is left.
# Two consecutive IDs around a look show that nothing forked past it.
end_strangers() {
	tell_time
	deadline=$((now + 5)) first=0
	while tell_time && [ "$now" -lt "$deadline" ]; do
		left=false
		for process in /proc/[0-9]*; do
			identify "${process#/proc/}"
			case $kernel$residents in 0*" $identity "* | [!0]*) continue ;; esac
			left=true
			kill -9 "${process#/proc/}"
		done
		: &
		wait
		if [ "$left" = false ] && [ $! = $((first + 1)) ]; then return 0; fi
		first=$!
	done
	return 1
}

note_state() {
	user=$(tool id -u) spools=
	[ -s "$notes" ] || find_places >"$notes" || return 75
	places=$(tool cat "$notes")
	prepare || return
	for entry in /tmp/.[!.]*; do
		if [ "$entry" -ef /proc/self/fd/5 ] || [ "$entry" -ef /proc/self/fd/4 ]; then spools=$spools$entry$newline; fi
	done
	before=$(state) || return 75
	# A find that lists nothing would pass every run.
	case $before in *"$notes "*) ;; *) return 75 ;; esac
}

[ -n "$unfit" ] || note_state || unfit=$? confine=
($confine "$@" 2>&4 4>&- 5>&-) || exit 1
[ -z "$unfit" ] || exit "$unfit"
end_strangers && wipe && [ "$(state)" = "$before" ] || exit 1
exit 70
