# Takes a mark's prefix, "deep" or "flat", and paths. For each that exists, it prints a mark
# with its kind, its path, a zero byte and its content. Links to folders are followed only at the top.
prefix=$1 depth=$2
shift 2
entry() { printf '%s%s\n%s\0' "$prefix" "$1" "$2"; }
walk() {
	if [ -f "$1" ]; then
		if [ -x "$1" ]; then entry program "$1"; else entry file "$1"; fi
		cat "$1" || printf '%sfailed\n' "$prefix"
	elif [ -d "$1" ] && [ "$depth" = deep ]; then
		entry folder "$1"
		for child in "$1"/* "$1"/.[!.]* "$1"/..?*; do
			if [ ! -L "$child" ] || [ -f "$child" ]; then walk "$child"; fi
		done
	elif [ -e "$1" ]; then
		entry other "$1"
	fi
}
for top; do walk "$top"; done
printf '%sok\n' "$prefix"
