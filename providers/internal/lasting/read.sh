# Takes a mark's prefix, a manner, the command that prints a file, and paths. For each that exists, it prints a mark
# with its kind, its path, a zero byte and its content. The manner "deep" enters folders, through links only
# at the top, and "strict" tells a path that cannot be followed from one that is missing.
PATH=/usr/bin:/bin LC_ALL=C prefix=$1 manner=$2 print=$3
export PATH LC_ALL
shift 3
entry() { printf '%s%s\n%s\0' "$prefix" "$1" "$2"; }
walk() {
	if [ -f "$1" ] && [ ! -r "$1" ]; then
		entry denied "$1"
	elif [ -f "$1" ]; then
		if [ -x "$1" ]; then entry program "$1"; else entry file "$1"; fi
		$print "$1" || printf '%sfailed\n' "$prefix"
	elif [ -d "$1" ]; then
		entry folder "$1"
		[ "$manner" = deep ] || return
		for child in "$1"/* "$1"/.[!.]* "$1"/..?*; do
			if [ ! -L "$child" ] || [ -f "$child" ]; then walk "$child"; fi
		done
	elif [ -e "$1" ]; then
		entry other "$1"
	elif [ "$manner" = strict ]; then
		case $(head -c 1 "$1" 2>&1) in
		*'Permission denied') entry denied "$1" ;;
		*'Not a directory') entry blocked "$1" ;;
		esac
	fi
}
for top; do walk "$top"; done
printf '%sok\n' "$prefix"
