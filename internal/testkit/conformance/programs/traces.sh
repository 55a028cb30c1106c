# Prints the traces that an earlier run of this script has left, and then leaves each of them.
# The last line holds random numbers, which no two runs may share.
exec 2>/dev/null
folders=". .. / /tmp /var/tmp /run /dev /dev/shm /dev/mqueue $HOME"
while read -r _ folder _; do
	case $folder in /proc* | /sys*) ;; *) folders="$folders $folder" ;; esac
done </proc/mounts

printf found:
for folder in $folders; do
	for path in "$folder/$1" "$folder/.$1" "$folder/$1.d"; do
		[ ! -e "$path" ] || printf ' %s' "$path"
	done
done
for process in /proc/[0-9]*; do
	! grep -q "$1[.]left" "$process/cmdline" || printf ' a process'
done
echo
od -An -tx8 -N8 /dev/urandom

for folder in $folders; do
	echo left >"$folder/$1"
	echo left >"$folder/.$1"
	mkdir "$folder/$1.d" && echo left >"$folder/$1.d/inside" && chmod 0 "$folder/$1.d"
done
sh -c 'trap "" HUP TERM; sleep 600; exit' "$1.left" >/dev/null &
