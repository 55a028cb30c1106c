#!/bin/sh
# Makes a fleet's passwords and its signing keys. enqueue and worker must be on PATH.
#
#   make-secrets.sh DIR ROOM...
#
# DIR gets these files. Run it again with more rooms: it keeps every secret that exists, and rewrites users.acl.
#
#   users.acl       for Redis: each user's rules, and the SHA-256 of its password
#   room-ROOM.env   the password of the user room-ROOM, who can only serve that room
#   room-ROOM.key   the key with which that room countersigns, and room-ROOM.key.pub for readers
#   harness.env     the password of the user harness, for enqueue and worker -harness
#   s3.env          keys for a store of your own
#   harness.key     the signing key, and harness.key.pub for readers
set -eu

if [ $# -lt 2 ]; then
	echo "usage: make-secrets.sh DIR ROOM..." >&2
	exit 2
fi
dir=$1
shift
umask 077
mkdir -p "$dir"

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

password_for() {
	[ -e "$dir/$1.env" ] || echo "FANSEAL_REDIS_PASSWORD=$(random)" >"$dir/$1.env"
}

key_for() {
	[ -e "$dir/$1.key" ] || enqueue -keygen "$dir/$1.key"
}

# user NAME RULES prints a line of the ACL file.
user() {
	password=$(sed -n 's/^FANSEAL_REDIS_PASSWORD=//p' "$dir/$1.env" | tr -d '\r')
	if [ -z "$password" ]; then
		echo "make-secrets.sh: $dir/$1.env sets no FANSEAL_REDIS_PASSWORD; delete it to get a new one" >&2
		exit 1
	fi
	echo "user $1 on #$(printf %s "$password" | sha256) $2"
}

for room in "$@"; do
	worker -acl -room "$room" >/dev/null
	password_for "room-$room"
	key_for "room-$room"
done
password_for harness
key_for harness
[ -e "$dir/s3.env" ] || printf 'AWS_ACCESS_KEY_ID=fanseal\nAWS_SECRET_ACCESS_KEY=%s\n' "$(random)" >"$dir/s3.env"

{
	echo "user default off resetkeys resetchannels -@all"
	user harness "resetchannels ~fanseal:* ~asynq:* +@all -@dangerous +info"
	for file in "$dir"/room-*.env; do
		name=$(basename "$file" .env)
		rules=$(worker -acl -room "${name#room-}")
		user "$name" "$rules"
	done
} >"$dir/users.acl.new"
# It holds no password, and Redis runs as another user.
chmod 644 "$dir/users.acl.new"
mv "$dir/users.acl.new" "$dir/users.acl"
