#!/usr/bin/env bash
# Starts a whole fleet on loopback and runs the cart-pole sweep on it: Redis with
# a user per room, two workers, a harness worker and, if SeaweedFS's weed is on
# PATH, an S3 store. It needs redis-server 7 or later. Ctrl-C removes it all.
#
#   try-fleet.sh          keep the fleet up for commands of your own
#   try-fleet.sh --once   stop after the sweep
#
# FANSEAL_BIN names a folder of built commands, and FANSEAL_PORT the first of the nine ports to use.
set -euo pipefail
. "$(dirname "$0")/common.sh"

case ${1:-} in
"" | --once) ;;
*) say "usage: try-fleet.sh [--once]" && exit 2 ;;
esac
command -v redis-server >/dev/null || { say "redis-server is not installed" && exit 2; }

root=$(cd "$(dirname "$0")/.." && pwd)
port=${FANSEAL_PORT:-$((20000 + RANDOM % 10000))}
dir=$(mktemp -d)
pids=()

stop() {
	# Nothing here is worth a drain.
	for pid in ${pids[@]+"${pids[@]}"}; do
		{ kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
	done
	rm -rf "$dir"
}
trap stop EXIT
trap 'exit 130' INT TERM

# start NAME SETTINGS COMMAND... runs a server with the variables in the file SETTINGS.
start() {
	local name=$1 settings=$2
	shift 2
	(
		set -a
		# shellcheck source=/dev/null
		. "$settings"
		cd "$dir" && exec "$@"
	) >"$dir/$name.log" 2>&1 &
	pids+=($!)
}

# await NAME COMMAND... waits until the command succeeds, or the latest server has died.
await() {
	local name=$1 deadline=$((SECONDS + 180))
	shift
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)) || ! kill -0 "${pids[${#pids[@]} - 1]}" 2>/dev/null; then
			tail -n 20 "$dir/$name.log" >&2
			die "gave up waiting for $name"
		fi
		sleep 0.3
	done
}

bin=${FANSEAL_BIN:-$dir/bin}
if [[ -z ${FANSEAL_BIN:-} ]]; then
	say "building the commands"
	(cd "$root" && CGO_ENABLED=0 go build -o "$bin/" ./cmd/...)
fi
PATH=$bin:$PATH
secrets=$dir/secrets
"$root/deploy/make-secrets.sh" "$secrets" quickjs goja >/dev/null
cp "$secrets/harness.env" "$dir/env"

start redis /dev/null redis-server "$root/deploy/redis.conf" --port "$port" --aclfile "$secrets/users.acl"
await redis grep -q "Ready to accept" "$dir/redis.log"
redis=redis://harness@127.0.0.1:$port

has_bucket() {
	echo s3.bucket.list | weed shell -master="$master" | grep bundles && return
	echo s3.bucket.create -name bundles | weed shell -master="$master"
	return 1
}

bundles=$dir/bundles
if command -v weed >/dev/null; then
	bundles=s3://bundles
	master=127.0.0.1:$((port + 3)).$((port + 4))
	start s3 "$secrets/s3.env" weed -logtostderr server -dir="$dir" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
		-master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=32 \
		-s3 -s3.port.iceberg=0 -s3.port=$((port + 1)) -s3.port.grpc=$((port + 2)) -s3.localSocket="$dir/s3.sock" \
		-master.port=$((port + 3)) -master.port.grpc=$((port + 4)) -volume.port=$((port + 5)) -volume.port.grpc=$((port + 6)) \
		-filer.port=$((port + 7)) -filer.port.grpc=$((port + 8)) -filer.localSocket="$dir/filer.sock"
	await s3 grep -q "Start Seaweed S3" "$dir/s3.log"
	await s3 has_bucket
	cat "$secrets/s3.env" - >>"$dir/env" <<-END
		AWS_ENDPOINT_URL_S3=http://127.0.0.1:$((port + 1))
		AWS_EC2_METADATA_DISABLED=true
		AWS_CONFIG_FILE=/dev/null
		AWS_PROFILE=
		AWS_SESSION_TOKEN=
	END
else
	say "weed is not installed, so bundles go in a folder"
fi

for room in quickjs goja; do
	start "$room" "$secrets/room-$room.env" worker -redis "redis://room-$room@127.0.0.1:$port" -room "$room" -key "$secrets/room-$room.key"
	await "$room" grep -q "msg=serving" "$dir/$room.log"
done
start harness "$dir/env" worker -redis "$redis" -harness -bundles "$bundles" -key "$secrets/harness.key"
await harness grep -q "taking detached batches" "$dir/harness.log"

set -a
# shellcheck source=/dev/null
. "$dir/env"
set +a
enqueue "$root/examples/fanout-cartpole/sweep.yaml" -redis "$redis" -detach -bundle cartpole
await harness grep -q "a batch has stopped" "$dir/harness.log"
enqueue -status -redis "$redis"
report "$bundles/cartpole" -verify -pub "$secrets/harness.key.pub" \
	-room-pub "$secrets/room-quickjs.key.pub" -room-pub "$secrets/room-goja.key.pub"
[[ ${1:-} == --once ]] && exit

cat <<END

The fleet is up, with its logs in $dir. In another terminal:

  set -a; . $dir/env; PATH=$bin:\$PATH
  report $bundles/cartpole -o scoreboard
  enqueue YOUR-SWEEP.yaml -redis $redis

Ctrl-C stops the fleet and deletes its bundles.
END
wait
