# Runs each line of its input, and marks how that went. $1 is the mark's prefix.
prefix=$1 nl='
'
umask 022
folder() { [ -d "$1" ] || mkdir -p "$1"; }
emptied() { folder "$1" && rm -rf "$1"/* "$1"/.[!.]* "$1"/..?*; }
# file takes a path and a size. Its content follows the line, and nothing else does before the mark.
file() {
	folder "${1%/*}/" || return
	if [ -L "$1" ] || { [ -e "$1" ] && [ ! -f "$1" ]; }; then rm -f "$1" || return; fi
	head -c "$2" >"$1"
}
program() { file "$@" && chmod a+x "$1"; }
while IFS= read -r line; do
	if ! eval "$line" 2>&1; then
		printf '%sfailed\n' "$prefix"
		exit
	fi
	printf '%sok\n' "$prefix"
done
