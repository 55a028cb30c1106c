# Prints a program's outputs. The runner puts token, work, patterns, most_files and most_bytes before this.
# After the mark come a line "SIZE ./PATH" for each file, an empty line, and their contents; or else the line "over".
export LC_ALL=C
exec 2>/dev/null </dev/null
newline='
'
IFS=$newline
set -f --

if [ ! -L "$work" ] && cd "$work"; then
	chmod -R u+rX .
	set -- $(find . \( -path ./.fanseal -o -name "*$newline*" \) -prune -o -type f -print |
		grep -E -e "$patterns" | grep -v -E -e '[\\[:cntrl:]]' -e '^.{129}.{129}' | head -n $((most_files + 1)))
fi
# With /dev/null there is always a total, in the last line.
list=$(wc -c "$@" /dev/null /dev/null) || exit
total=${list##*"$newline"}

printf '\036%s:files\n' "$token"
if [ $# -gt "$most_files" ] || [ $((${total% *})) -gt "$most_bytes" ]; then
	echo over
else
	for line in $list; do
		case $line in *" ./"*) printf '%s\n' "$line" ;; esac
	done
	echo
	cat "$@"
fi
