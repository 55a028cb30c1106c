# The runner for all that an interpreter's own cannot do. The job's lines follow these, and call these functions.

fail() {
	printf '%s\n' "$2" >&2
	exit "$1"
}

need() {
	for tool; do command -v "$tool" >/dev/null || fail 127 "$tool: not found"; done
}

no_space() { fail 1 "the job's files cannot be written: give the sandbox more memory, or a larger /tmp"; }

# enter TOKEN makes the work folder.
enter() {
	token=$1 work=${TMPDIR:-/tmp}/work
	mkdir "$work" 2>/dev/null || { work=$work-$token && mkdir "$work"; } && cd "$work" || exit
	unset OLDPWD
}

# take SIZE FILE copies the next bytes of stdin, and reads no further.
take() { dd bs="$1" count=1 iflag=fullblock >"$2" 2>/dev/null || no_space; }

# assemble FILE MODE PIECE... makes a large file of its uploaded pieces.
assemble() {
	whole=$1 mode=$2
	shift 2
	for piece; do
		cat "$piece" >>"$whole" || no_space
		rm -f "$piece" 2>/dev/null
	done
	chmod "$mode" "$whole" || exit
}

start() {
	printf '\036%s:start\n' "$token"
	printf '\036%s:start\n' "$token" >&2
}

# locate NAME FOLDERS sets program to the file that the name stands for.
locate() {
	program=$1 folders=$2:
	case $1 in */*) return ;; esac
	while [ -n "$folders" ]; do
		program=${folders%%:*} folders=${folders#*:}
		program=${program:-.}/$1
		if [ -f "$program" ] && [ -x "$program" ]; then return; fi
	done
	[ ! -f "./$1" ] || fail 127 "$1: not found on PATH: write ./$1 for the file in the work folder"
	fail 127 "$1: not found: the sandbox has no such program on its PATH"
}

# check FILE explains a program that cannot start. Some shells would read another machine's binary as a script.
check() {
	[ -e "$1" ] || fail 127 "$1: not found: list it under files"
	[ -f "$1" ] && [ -x "$1" ] || fail 126 "$1: not an executable file: run chmod +x on it"
	set -- "$1" $(od -An -v -tx1 -N20 2>/dev/null <"$1")
	case "$2$3$4$5 $* " in
	7f454c46*)
		set -- "$1" "${20}${21}" $(od -An -tx1 -j18 -N2 2>/dev/null </proc/self/exe)
		[ "$2" != "${3:-$2}$4" ] || return 0
		;;
	*" 00 "*) ;;
	*) return ;;
	esac
	fail 126 "$1: a program for another kind of machine: build it for Linux on $(uname -m)"
}
