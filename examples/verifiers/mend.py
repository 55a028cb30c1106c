"""An ordinary taskset, which knows nothing of fanseal: mend a script that should add up its input."""

from __future__ import annotations

import verifiers.v1 as vf

__all__ = ["Mend"]

BROKEN = {
    "subtracts": "total=0\nwhile read -r n; do total=$((total - n)); done\necho $total\n",
    "starts-at-one": "total=1\nwhile read -r n; do total=$((total + n)); done\necho $total\n",
}


class Script(vf.TaskData):
    source: str


class MendTask(vf.Task[Script]):
    async def setup(self, trace: object, runtime: vf.Runtime) -> None:
        await runtime.write("sum.sh", self.data.source.encode())

    @vf.reward
    async def adds_up(self, runtime: vf.Runtime) -> float:
        result = await runtime.run(["sh", "-c", "seq 100 | sh sum.sh"], {})
        return float(result.stdout == "5050\n")


class Mend(vf.Taskset[MendTask]):
    def load(self) -> list[MendTask]:
        prompt = "sum.sh should print the sum of the numbers on its input. Mend it."
        return [MendTask(Script.model_validate({"name": name, "source": source, "prompt": prompt})) for name, source in BROKEN.items()]
