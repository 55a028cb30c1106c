# Runs each line of its input, and marks how that went. Takes the mark's prefix, and "follow" or "replace" for a link at a file's path.
PATH=/usr/bin:/bin LC_ALL=C prefix=$1 links=$2 nl='
'
export PATH LC_ALL
umask 022
folder() { [ -d "$1" ] || mkdir -p "$1"; }
shared() { [ -d "$1" ] || mkdir -p -m 777 "$1"; }
emptied() { folder "$1" && rm -rf "$1"/* "$1"/.[!.]* "$1"/..?*; }
# file takes a path, and a size or "rest". Its content follows the line, and nothing else does before the mark.
file() {
	folder "${1%/*}/" || return
	if [ "$links" = replace ]; then
		if [ -L "$1" ] || { [ -e "$1" ] && [ ! -f "$1" ]; }; then rm -f "$1" || return; fi
	elif [ -p "$1" ]; then
		echo 'it is a pipe'
		return 1
	fi
	if [ "$2" = rest ]; then cat >"$1"; else head -c "$2" >"$1"; fi
}
program() { file "$@" && chmod a+x "$1"; }
while IFS= read -r line; do
	if ! eval "$line" 2>&1; then
		printf '%sfailed\n' "$prefix"
		exit
	fi
	printf '%sok\n' "$prefix"
done
