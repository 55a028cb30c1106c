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

# show FILE PATH puts a large file in the work folder.
show() {
	[ -r "$1" ] || fail 1 "the large file $2 is missing from the sandbox, or cannot be read there"
	ln -s "$1" "$2"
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

# check explains why a program from the work folder cannot start. Some shells would read another machine's binary as a script.
check() {
	case $program in /*) return ;; esac
	[ -e "$program" ] || fail 127 "$program: not found: list it under files"
	[ -f "$program" ] && [ -x "$program" ] || fail 126 "$program: not an executable file: run chmod +x on it"
	set -- $(od -An -v -tx1 -N20 2>/dev/null <"$program")
	case " $* " in
	" 23 21 "*)
		read -r line <"$program"
		set -f -- ${line#??}
		[ $# = 0 ] || [ -e "$1" ] ||
			fail 127 "$program: the sandbox has no $1: begin with a line such as #!/usr/bin/env python3, and use Unix line endings"
		return
		;;
	" 7f 45 4c 46 "*)
		# An ELF file names its processor in these two bytes.
		set -- "${19}${20}" $(od -An -tx1 -j18 -N2 2>/dev/null </proc/self/exe)
		[ "$1" != "${2:-$1}$3" ] || return 0
		;;
	*" 00 "*) ;;
	*) return ;;
	esac
	fail 126 "$program: a program for another kind of machine: build it for Linux on $(uname -m)"
}
