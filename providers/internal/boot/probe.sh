# Prints what the sandbox shows from inside, as key=value lines.
exec 2>/dev/null
fact() {
	key=$1
	shift
	"$@" | { read -r value; printf '%s=%s\n' "$key" "$value"; }
}
while read -r name; do fact "$name" "$name" --version </dev/null; done <interpreters
fact kernel cat /proc/version
fact banner dmesg
fact boot cat /proc/sys/kernel/random/boot_id
command -v cat >/dev/null && command -v sleep >/dev/null && echo shell=yes
case $(cat /proc/cpuinfo) in *" hypervisor"*) echo virtual=maybe ;; *flags* | "") ;; *) echo virtual=maybe ;; esac
exit 0
