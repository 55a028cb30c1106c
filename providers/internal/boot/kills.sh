# count_kills sets kills to the number of processes that the kernel has killed here for memory.
count_kills() {
	kills=0
	for oom_file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
		[ -r "$oom_file" ] || continue
		while read -r oom_key oom_count; do [ "$oom_key" != oom_kill ] || kills=$oom_count; done <"$oom_file"
	done
}
