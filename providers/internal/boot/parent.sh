# The parent where no supervisor is needed. Arguments: token, lifetime, variables, "--", the runner.
token=$1 lifetime=$2 confine=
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
