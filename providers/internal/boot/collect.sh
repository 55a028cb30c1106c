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
list=
[ $# = 0 ] || list=$(stat -c '%s %n' "$@")$newline || exit
over=$(($# > most_files))
for line in $list; do
	most_bytes=$((most_bytes - ${line%% *}))
	[ "$most_bytes" -ge 0 ] || over=1
done

printf '\036%s:files\n' "$token"
if [ "$over" = 1 ]; then
	echo over
else
	printf '%s\n' "$list"
	cat "$@"
fi
