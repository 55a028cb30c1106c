# Weighs a room's sandboxes while their worker, this script's parent, is stopped.
# Descriptor 3 is a file with a line for each: bwrap's ID, its first process's ID, and the KiB it may use.

worker_is_stopped() {
	read -r stat <"/proc/$PPID/stat" || exit
	case ${stat##*) } in [Tt]*) ;; *) false ;; esac
}

# weigh ID sets used to the KiB of a sandbox's processes.
weigh() {
	used=0
	# While bwrap sets a sandbox up, that path leads to the host's /proc.
	[ ! "/proc/$1/root/proc" -ef /proc ] || return
	for process in "/proc/$1/root/proc"/[0-9]*; do
		while read -r key size _; do
			case $key in Pss_Anon: | Pss_Shmem: | SwapPss:) used=$((used + size)) ;; esac
		done <"$process/smaps_rollup"
	done
}

while sleep 0.2; do
	while worker_is_stopped; do
		while read -r bwrap first allowed; do
			weigh "$first"
			[ "$used" -le "$allowed" ] || kill -s KILL -- "-$bwrap"
		done </proc/self/fd/3
		sleep 0.05
	done
done
