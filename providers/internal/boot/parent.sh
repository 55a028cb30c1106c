# The parent where no supervisor is needed. Arguments: token, lifetime, variables, "--", the runner.
token=$1 lifetime=$2
shift 2
while [ "$1" != -- ]; do
	export "${1?}"
	shift
done
shift

# The shell's own remarks, such as "Killed", are not the program's output.
exec 3<&0 4>&2 2>/dev/null

run() {
	count_kills
	kills_before=$kills
	(exec "$@" 2>&4 3<&- 4>&-)
	code=$? why=exit
	count_kills
	[ "$kills" = "$kills_before" ] || why=memory
	# The program may have left a full pipe in non-blocking mode.
	for fd in 1 4; do
		until printf '\036%s:end %s %s\n' "$token" "$code" "$why" >&"$fd"; do sleep 1 || exit; done
	done
}

if [ "$$" != 1 ] || [ "$lifetime" = 0 ]; then
	run "$@"
	exit
fi

# Stdin closes when the worker is gone.
{
	cat <&3
	kill -s TERM 1
	kill -9 -1
} | run "$@" &

# The clock runs in process 1, because nothing in the sandbox can stop that one.
command -v timeout >/dev/null && exec timeout -s KILL "$lifetime" sleep "$lifetime"
exec sleep "$lifetime"
