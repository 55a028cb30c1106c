# The keeper that is process 1, and serves one run after another.
# Arguments after keep.sh's: the lifetime, whether it is the runner's parent, variables, "--", the command.
#
# For each run the host sends a line with a new secret, and then the payload. The keeper
# says the secret only once the sandbox is clean, and exits if it is not.
tell_time
deadline=$((now + $1)) parent=$2
shift 2
while [ "$1" != -- ]; do
	export "${1?}"
	shift
done
shift
trap 'exit 1' ALRM

say() { for fd in 1 4; do printf '\036%s-keeper:%s\n' "$token" "$1" >&"$fd"; done; }

end_leftovers() { kill -9 -1; }

# A stream opened anew has its own flags, so no run can leave the next one's non-blocking.
reopen() { [ ! -p /proc/self/fd/5 ] || command exec 5>>/proc/self/fd/5 4>>/proc/self/fd/4; }

# end_all returns once process 1 is alone. The shell reaps the others as it waits for a command.
end_all() {
	until kill -9 -1; wait; set -- /proc/[0-9]* && [ $# = 1 ]; do (:); done
}

# Stdin closes when the worker is gone.
relay() {
	cat 4>&- 5>&-
	kill -9 -1
}

prepare && { before=$(survey) || (exit 75); } || {
	say "unfit $?"
	exit 1
}
count_kills
kills_before=$kills secret=ready

while tell_time && [ "$now" -lt "$deadline" ]; do
	{ tool sleep $((deadline - now)) && kill -s ALRM 1 && kill -9 -1; } >/dev/null 4>&- 5>&- &
	say "clean $secret"
	# This skips whatever the last run wrote to stdin, up to the host's echo of the last secret.
	while read -r line || exit; [ "$line" != "$secret" ]; do :; done
	read -r secret || exit
	if [ "$parent" = true ]; then
		relay | { reopen; run $confine "$@"; } | { report; kill -9 -1; exit 0; }
	else
		relay | { reopen; $confine "$@" >&5 2>&4 4>&- 5>&-; code=$?; kill -9 -1; exit "$code"; }
	fi || exit
	end_all
	wipe && [ "$(survey)" = "$before" ] || exit
done
