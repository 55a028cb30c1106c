# The parent where no supervisor is needed. Arguments: token, lifetime, variables, "--", the runner.
token=$1 lifetime=$2
shift 2
while [ "$1" != -- ]; do
	export "${1?}"
	shift
done
shift

# The shell's own remarks are not the program's output.
exec 3<&0 4>&2 5>&1 2>/dev/null
count_kills
kills_before=$kills

# run prints the program's exit code and times. A remark before them, such as "Killed", is all that tells
# a signal from an exit with its code, and bash makes none in POSIX mode or in a pipeline's own shell.
run() {
	exec 2>&1
	launch='(exec "$@" >&5 2>&4 3<&- 4>&- 5>&-); echo "$?"; times'
	[ -z "$BASH_VERSION" ] || exec sh -c "set +o posix; $launch" sh "$@"
	eval "$launch"
}

# end_leftovers kills what the program left running. Only this script's own processes hold its stdin as descriptor 3.
end_leftovers() {
	[ "$$" = 1 ] && [ /proc/self/fd/3 -ef /proc/1/fd/3 ] || return
	ended=
	until [ "$ended" = "${ended_before-none}" ]; do
		ended_before=$ended ended=
		for process in /proc/[0-9]*; do
			[ "$process/fd/3" -ef /proc/1/fd/3 ] || { kill -9 "${process#/proc/}" && ended="$ended $process"; }
		done
	done
}

collect() {
	[ -f "${TMPDIR:-/tmp}/.$token" ] || return
	end_leftovers
	# Opened again, a pipe blocks whatever mode the program left it in.
	(
		command exec >>/proc/self/fd/1
		exec sh "${TMPDIR:-/tmp}/.$token"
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

if [ "$$" != 1 ] || [ "$lifetime" = 0 ]; then
	run "$@" | report
	exit
fi

# A job started with & would ignore SIGINT and SIGQUIT for good. This one gets
# into the background by killing the shell that waits for it.
(
	read -r waiter _ </proc/self/stat
	# Stdin closes when the worker is gone.
	{
		cat <&3
		kill -s TERM 1
		kill -9 -1
	} | run "$@" | {
		kill -9 "$waiter"
		report
	}
)

# The clock runs in process 1, because nothing in the sandbox can stop that one.
command -v timeout >/dev/null && exec timeout -s KILL "$lifetime" sleep "$lifetime"
exec sleep "$lifetime"
