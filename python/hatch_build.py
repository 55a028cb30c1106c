"""Builds the commands into the wheel, with the two npm assets and their licences beside them."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The commands are static, so one Linux wheel serves every C library. Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}
TOOLS = {"go": "Go 1.26 or later, to compile the commands", "npm": "npm, to fetch QuickJS and ECharts"}

# scripts/release.sh sets this.
RELEASE = os.environ.get("FANSEAL_RELEASE", "")


def package_version() -> str:
    if numbered := re.fullmatch(r"v?(\d+\.\d+\.\d+(-?rc\.?\d+)?)", RELEASE):
        return numbered[1]
    return f"0.dev0+{'.'.join(re.findall('[A-Za-z0-9]+', RELEASE))}".rstrip("+")


class Commands(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        repository = Path(self.root).parent
        if not (repository / "go.mod").is_file():
            raise SystemExit("fanseal is built from its whole repository, and this is python/ alone; install from a clone, a git URL or a wheel")
        if missing := [purpose for tool, purpose in TOOLS.items() if not shutil.which(tool)]:
            raise SystemExit(f"building fanseal needs {', and '.join(missing)}; put that on PATH, or install a release's wheel")

        def go(*args: str, **env: str) -> str:
            done = subprocess.run(["go", *args], cwd=repository, env={**os.environ, "CGO_ENABLED": "0", **env}, stdout=subprocess.PIPE, text=True)
            if done.returncode:
                raise SystemExit(f"building fanseal: go {args[0]} failed, as it says above")
            return done.stdout

        platform = "/".join(go("env", "GOOS", "GOARCH").split())
        if platform in PLATFORM_TAGS:
            build_data["tag"] = f"py3-none-{PLATFORM_TAGS[platform]}"
        build_data.update(pure_python=False, infer_tag=True)

        self.stage = tempfile.TemporaryDirectory()
        if version == "editable":
            folder = f"{self.root}/fanseal/bin"
        else:
            folder = self.stage.name
            build_data["force_include"][folder] = "fanseal/bin"
        # scripts/release.sh links with the same flags, so a release's wheel and archive hold the same bytes.
        linking = f"-s -w -X github.com/fanseal/fanseal/internal/version.release={RELEASE}"
        go("build", "-trimpath", "-o", f"{folder}/", "-ldflags", linking, "./cmd/...")
        go("run", "./scripts/export-assets", folder, GOOS="", GOARCH="")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()
