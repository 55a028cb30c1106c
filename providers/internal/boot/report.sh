# A shell parent starts the runner with: run "$@" | report. It keeps stdout and stderr as descriptors 5 and 4,
# sets token, kills_before and confine, and defines end_leftovers.

# run prints the program's exit code and times. A remark before them, such as "Killed", is all that tells
# a signal from an exit with its code, and bash makes none in POSIX mode or in a pipeline's own shell.
run() {
	exec 2>&1
	launch='(exec "$@" >&5 2>&4 3<&- 4>&- 5>&-); echo "$?"; times'
	[ -z "$BASH_VERSION" ] || exec sh -c "set +o posix; $launch" sh "$@"
	eval "$launch"
}

collect() {
	[ -f "${TMPDIR:-/tmp}/.$token" ] || return
	end_leftovers
	# Opened again, a pipe blocks whatever mode the program left it in.
	(
		command exec >>/proc/self/fd/1
		exec $confine sh "${TMPDIR:-/tmp}/.$token"
	)
}

report() {
	why=exit
	while read -r code || { code=137 why=signal && false; }; do
		case $code in '' | *[!0-9]*) why=signal ;; *) break ;; esac
	done
	read -r _ && read -r cpu
	[ "$code" != 0 ] || collect
	count_kills
	[ "$kills" = "$kills_before" ] || why=memory
	# The program may have left a full pipe in non-blocking mode.
	for fd in 1 4; do
		until printf '\036%s:cpu %s\n\036%s:end %s %s\n' "$token" "${cpu:-0}" "$token" "$code" "$why" >&"$fd"; do sleep 1 || exit; done
	done
}
