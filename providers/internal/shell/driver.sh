# The driver of a session. The host calls one of open, put, get and run at a time,
# and each ends with finish. The host defines count_kills, and say, which prints a mark on both streams.

# A step's "kill 0" is not meant for the driver.
trap '' HUP INT QUIT PIPE TERM USR1 USR2
trap 'exit 1' ALRM
# The shell's own remarks, such as "Killed", must not reach a step's output.
exec 4>&2 2>/dev/null
unset secret work left env sh rm head mkdir chmod readlink sleep reopen kills kills_before at part step job word
unset index code entry folder process line key value unit name count fixed reports ticks awake waiter

finish() { say "done $secret${1:+ $*}"; }

# The work folder may be on the image's search paths, so tools are found once, before any step.
# Loading a locale would take most of their time under gVisor.
tool() { LC_ALL=C LD_LIBRARY_PATH='' LD_PRELOAD='' "$@"; }

# others succeeds while any process is alive but the driver and process 1.
others() {
	for process in /proc/[0-9]*; do
		case ${process#/proc/} in 1 | $$) continue ;; esac
		while read -r key value unit; do
			[ "$key" = State: ] || continue
			[ "$value" = Z ] || return 0
			break
		done <"$process/status"
	done
	return 1
}

# wipe FOLDER empties a scratch folder of all but the work folder.
wipe() {
	[ "$1" != "$work" ] && [ -d "$1" ] || return 0
	[ -r "$1" ] && [ -w "$1" ] && [ -x "$1" ] || tool "$chmod" u+rwx "$1" || return 0
	case $work in "$1"/*)
		for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
			case $work/ in "$entry"/*) wipe "$entry" ;; *) remove "$entry" ;; esac || return
		done
		return 0
		;;
	esac
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -e "$entry" ] || [ -L "$entry" ] || continue
		[ "$fixed" = : ] && tool "$rm" -rf "$1"/* "$1"/.[!.]* "$1"/..?* && return
		remove "$entry" || return
	done
}

remove() {
	case $fixed in *":$1:"*) return 0 ;; esac
	[ -e "$1" ] || [ -L "$1" ] || return 0
	tool "$rm" -rf "$1" || { tool "$chmod" -R u+rwx "$1"; tool "$rm" -rf "$1"; }
}

wipe_scratch() {
	for folder in /tmp /dev/shm /dev/mqueue; do wipe "$folder" || return; done
}

# clock SECONDS ends the session by itself, should the host vanish without closing stdin.
clock() { { tool "$sleep" "$1" && kill -s ALRM $$; } </dev/null >/dev/null 4>&- & }

# open WORKDIR SECONDS REPORTS, where the last is true if the host cannot see the processes.
open() {
	work=$1 reports=$3
	# run kills every process it can and wipes /tmp, so this must be a sandbox of our own.
	if [ ! -r "/proc/$$/status" ] || others; then
		finish shared
		exit 1
	fi
	for name in sh rm head mkdir chmod readlink sleep; do
		value=$(command -v "$name") || { finish lacks "$name"; exit 1; }
		eval "$name=\$value"
	done
	if "$sh" -c 'exec <"/proc/$1/mem"' sh $$; then
		finish exposed
		exit 1
	fi
	if ! { [ -d "$work" ] || "$mkdir" -p "$work"; } || [ ! -w "$work" ] || ! cd -P "$work"; then
		finish workdir
		exit 1
	fi
	work=$PWD
	# A stream opened anew has its own flags, so no step can leave the driver's non-blocking.
	reopen=
	[ -p /proc/self/fd/1 ] && (: >>/proc/self/fd/1 2>>/proc/self/fd/4) && reopen=yes
	# Most shells ignore SIGINT in a background job for good. GNU env can undo that.
	env=$(command -v env) && "$env" --default-signal "$sh" -c : || env=
	# What the room has mounted in /tmp, such as a virtual environment, is read-only and stays.
	fixed=:
	for entry in /tmp/* /tmp/.[!.]*; do
		[ ! -e "$entry" ] || [ -w "$entry" ] || tool "$chmod" u+w "$entry" || fixed=$fixed$entry:
	done
	wipe_scratch
	say_processes
	clock "$2"
	finish ok
}

# resolve PART... sets at to the path with its links followed. It fails if one leaves the work folder.
resolve() {
	at=$work
	for part; do
		at=$at/$part
		[ -L "$at" ] || continue
		# The dot keeps a name's own trailing newlines.
		at=$(tool "$readlink" -f "$at" && echo .) && at=${at%??} && [ ! -L "$at" ] || return
		case $at/ in "$work"/*) ;; *) return 1 ;; esac
	done
}

# put FORMAT PART... writes a file.
put() {
	value=$1
	shift
	if ! resolve "$@"; then
		finish outside
	elif [ -e "$at" ] && [ ! -f "$at" ]; then
		finish irregular
	elif { [ -d "${at%/*}" ] || tool "$mkdir" -p "${at%/*}"; } && printf "$value" >"$at"; then
		finish ok
	else
		finish unwritable
	fi
	value=
}

# more FORMAT adds to the file that put wrote.
more() { if printf "$1" >>"$at"; then finish ok; else finish unwritable; fi; }

# get COUNT PART... prints the start of a file.
get() {
	count=$1
	shift
	if ! resolve "$@"; then
		finish outside
	elif [ ! -e "$at" ]; then
		finish missing
	elif [ ! -f "$at" ]; then
		finish irregular
	elif tool "$head" -c "$count" <"$at"; then
		finish ok
	else
		finish unreadable
	fi
}

# killed_for_memory succeeds if the kernel has killed any process of this call for memory.
killed_for_memory() { count_kills; [ "$kills" != "$kills_before" ]; }

start_step() {
	say "start $index"
	(
		if [ -n "$reopen" ]; then exec >>/proc/self/fd/1 2>>/proc/self/fd/4; else exec 2>&4; fi
		# Unlike an ignored signal, a caught one is back to normal in the new program.
		trap : HUP INT QUIT PIPE TERM USR1 USR2
		set -- "$sh" -c "$step" sh
		if [ -n "$env" ]; then
			set -- "$env" --default-signal "LANG=$LANG" "$@"
			LANG=C
		fi
		exec "$@" </dev/null 4>&-
	)
	code=$?
	if killed_for_memory; then code=137; fi
	say "end $index $code"
}

# launch runs start_step in the background, as job.
launch() {
	if [ -n "$env" ] || [ "$$" != 1 ]; then
		start_step &
		job=$!
		return
	fi
	# Without &, no signal is ignored. The job kills the shell that waits for it, and process 1 adopts it.
	{ job=$(
		read -r waiter _ </proc/self/stat
		{
			read -r job _ </proc/self/stat
			echo "$job"
			exec </dev/null >&5 5>&-
			start_step
		} | { read -r job && echo "$job"; kill -9 "$waiter"; }
	); } 5>&1
}

say_memory() {
	while read -r key value unit; do
		[ "$key" != 'Active(anon):' ] || { say "used $value"; break; }
	done </proc/meminfo
}

# say_processes gives the processor time of the whole sandbox, and whether a thread of the running step is awake.
say_processes() {
	[ "$reports" = true ] || return 0
	ticks=0 awake=false
	for process in /proc/[0-9]*; do
		read -r value <"$process/stat" || { awake=true; continue; }
		set -- ${value##*) }
		# A name with a line break cuts the line short, and what is left must not be evaluated.
		case ${15}:${12}${13}${14}${15} in :* | *:*[!0-9]*) continue ;; esac
		ticks=$((ticks + ${12} + ${13} + ${14} + ${15}))
		[ "$process" != "/proc/$$" ] || continue
		for entry in "$process"/task/*; do
			[ "$awake" = false ] && read -r value <"$entry/stat" || break
			case ${value##*) } in [RD]*) awake=true ;; esac
		done
	done
	[ -n "$job" ] || awake=false
	say "seen $ticks $awake"
}

# run SECONDS STEP... starts each step, and obeys the host's words while it runs. A step
# may be able to read or write stdin, so those words are harmless and hold no secret.
run() {
	count_kills
	left=$1 index=0 kills_before=$kills
	shift
	for step; do
		launch
		while read -r word || exit 1; do
			case $word in
			check) kill -0 "$job" || say "end $index 137" ;;
			measure) say_memory ;;
			look) say_processes ;;
			*) break ;;
			esac
		done
		[ "$word" = next ] || break
		index=$((index + 1))
	done
	kill -9 -1
	wait
	while others; do kill -9 -1; done
	job=
	wipe_scratch || exit 1
	say_processes
	if killed_for_memory; then finish memory; else finish ok; fi
	clock "$left"
	# Skip whatever a step wrote to stdin, up to the host's echo of the secret.
	until [ "$line" = "$secret" ]; do read -r line || exit 1; done
}
