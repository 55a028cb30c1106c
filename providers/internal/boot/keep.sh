# What both keepers share. Their first arguments are the token, and whether the kernel is gVisor.
# The exit codes 71 to 75 say why no run could be shown to leave the sandbox clean: see keep.go.

# No variable of the keeper's may be an exported one, and its own remarks are not the program's output.
unset token gvisor confine residents fixed before secret line places unfit
token=$1 gvisor=$2 confine='' residents=' ' fixed=//
shift 2
exec 4>&2 5>&1 2>/dev/null
newline='
'
scratch='/tmp /dev/shm /dev/mqueue'

# Loading a locale would take most of a tool's time under gVisor.
tool() { LC_ALL=C "$@" </dev/null; }

tool rm -rf /tmp/.fanseal-keeper

tell_time() { read -r now _ </proc/uptime && now=${now%.*}; }

# identify PID sets identity, which no later process has, and settings, which its children inherit.
# A process may have any name, even one that cuts its line short.
identify() {
	identity=$1 settings='' kernel=0
	read -r line <"/proc/$1/stat" || return
	set -f
	set -- ${line##*) }
	set +f
	[ $# -lt 39 ] || identity=$identity:${20} settings="${17} ${38} ${39}" kernel=$(($7 & 0x200000))
}

# confine_programs sets confine to the command that starts each run. It fails with one of the exit codes.
confine_programs() {
	gains=true
	while read -r key value _; do
		case $key$value in
		Uid:0 | CapPrm:*[!0]*) return 71 ;;
		NoNewPrivs:1) gains=false ;;
		esac
	done <"/proc/$$/status"
	# These namespaces end with the run, and with them its shared memory and queues.
	for confine in 'unshare -Uic' 'unshare -Ui'; do
		tool $confine sh -c : && return
	done
	confine=
	[ "$gvisor" = false ] && [ -r /proc/sysvipc/shm ] || return 72
	if $gains; then
		confine='setpriv --no-new-privs'
		tool $confine sh -c : || return 71
	fi
	# Queues that cannot be listed must not be made.
	[ -d /dev/mqueue ] && true </dev/mqueue && [ "$(tool stat -f -c %t /dev/mqueue)" = 19800202 ] && return
	confine="$confine prlimit --msgqueue=0"
	tool $confine sh -c : || return 72
}

# prepare notes what the sandbox holds before a run. It fails with one of the exit codes.
prepare() {
	confine_programs || return
	peers=
	for process in /proc/[0-9]*; do
		identify "${process#/proc/}" || continue
		residents="$residents$identity "
		if kill -0 "${process#/proc/}"; then peers="$peers $process"; fi
	done
	tool $confine sh -c 'for process; do true <"$process/mem" && exit 1; done; exit 0' sh $peers || return 73
	[ -w /tmp ] || return 74
	loose=
	for folder in $scratch; do
		for entry in "$folder"/* "$folder"/.[!.]* "$folder"/..?*; do
			if [ -e "$entry" ] || [ -L "$entry" ]; then fixed=$fixed$entry//; fi
		done
		# Such a folder can itself be given a mode or attributes.
		if [ -O "$folder" ] || { [ -w "$folder" ] && [ ! -k "$folder" ]; }; then loose="$loose $folder"; fi
	done
	[ -z "$loose" ] || command -v python3 >/dev/null || return 74
}

# wipe removes what is new in the scratch folders.
wipe() {
	set --
	for folder in $scratch; do
		for entry in "$folder"/* "$folder"/.[!.]* "$folder"/..?*; do
			case $fixed in *"//$entry//"*) continue ;; esac
			if [ -e "$entry" ] || [ -L "$entry" ]; then set -- "$@" "$entry"; fi
			[ $# -lt 200 ] || { remove "$@" && set --; } || return
		done
	done
	[ $# = 0 ] || remove "$@"
}

remove() { tool rm -rf "$@" || { tool chmod -R u+rwx "$@"; tool rm -rf "$@"; }; }

# survey prints what a run could change and no wipe undoes. It is run in a subshell.
survey() {
	ulimit -a && ulimit -aH || return
	[ -w /proc/self/fd/4 ] && [ -w /proc/self/fd/5 ] && echo streams
	# A closed connection holds its port for a minute, so any traffic counts.
	while read -r line; do
		case $line in lo:*) echo "$line" && break ;; esac
	done </proc/net/dev
	set --
	for process in $peers; do
		identify "${process#/proc/}"
		echo "$identity $settings"
		[ "$gvisor" = true ] || set -- "$@" "$process/limits" "$process/status"
	done
	case $confine in unshare*) ;; *) set -- "$@" /proc/sysvipc/* ;; esac
	# A session's keyring outlasts any namespace.
	[ "$gvisor" = true ] || set -- "$@" /proc/keys
	[ -z "$loose" ] || tool python3 -ISc 'import os, sys
for folder in sys.argv[1:]:
    print(os.stat(folder).st_mode, [(name, os.getxattr(folder, name)) for name in os.listxattr(folder)])' $loose || return
	# Of a status this keeps one line, of a key its ID, and of the other files all.
	[ $# = 0 ] || tool grep -shoE '^Cpus_allowed:.*|^[^:]*$|^[0-9a-f]{8} ' "$@" || [ $? != 127 ]
}
