# Prints what the sandbox shows from inside, as key=value lines.
import subprocess
import sys


def text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def output(*argv: str) -> str:
    try:
        return subprocess.check_output(argv, stderr=subprocess.DEVNULL).decode(errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return ""


processor = text("/proc/cpuinfo").split()
facts = {
    "shell": output("sh", "-c", "for c in cat mkdir sleep; do command -v $c >/dev/null || exit; done; echo yes"),
    "kernel": text("/proc/version"),
    "banner": output("dmesg"),
    "boot": text("/proc/sys/kernel/random/boot_id"),
    "virtual": "maybe" if "hypervisor" in processor or (processor and "flags" not in processor) else "",
    "python3": sys.version.split()[0],
}
for name in text("interpreters").split():
    facts[name] = facts.get(name) or output(name, "--version")
for key, value in facts.items():
    print(key + "=" + value.split("\n")[0])
