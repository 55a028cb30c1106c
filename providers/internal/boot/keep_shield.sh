# Starts a keeper, whose script is $1, from a copy of sh that its user cannot read.
# Linux lets no other process of that user trace such a program, or open its memory.
keeper_sh=/tmp/.fanseal-keeper/sh
{ mkdir "${keeper_sh%/*}" && cat "$(command -v sh)" >"$keeper_sh" && chmod 100 "$keeper_sh" && "$keeper_sh" -c :; } 2>/dev/null || keeper_sh=sh
keeper_script=$1
shift
exec "$keeper_sh" -c "$keeper_script" fanseal "$@"
