# Replaces the shell with a copy that its user cannot read. Linux lets no other
# process of that user trace such a program, or open its memory or its streams.
{
	copy=/tmp/.fanseal/sh
	mkdir "${copy%/*}" && cat "$(command -v sh)" >"$copy" && chmod 100 "$copy" && "$copy" -c : || copy=
	say "done $secret"
	[ -z "$copy" ] || exec "$copy" -s 2>&4 4>&-
} 4>&2 2>/dev/null
