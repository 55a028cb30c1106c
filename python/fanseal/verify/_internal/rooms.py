"""A batch's rooms: what each may run, the rosters, and the reservations of paid runs."""

from collections.abc import Collection

from .errors import require
from .keys import stored_key
from .plan import DAY_MS, MOST_ROOMS
from .shapes import TIERS, Digest, Plan, Receipt, Reserve, Room, Roster

_MOST_SITTING_OUT = 512


def check_duration(ms: int) -> None:
    require(0 <= ms <= 30 * DAY_MS, "a duration is out of range")


class Rooms:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.joined: dict[str, Room] = {}
        self.rosters: dict[str, frozenset[str]] = {}
        # The rooms that had what the first stage needs when they joined.
        self.qualified: set[str] = set()
        self._sitting_out: set[str] = set()
        self._reserved = 0
        self._unsettled: dict[int, str] = {}
        # For each of the plan's stages: its language, and whether it needs a room with files.
        self.stages = {"program": ("shell", True)}
        if (task := plan.task) and (task.system or task.lasting):
            self.stages["program"] = ("system" if task.system or task.image else "processes", False)
        for name, stage in (("program", plan.program), ("checker", plan.checker)):
            if stage:
                self.stages[name] = (stage.language, stage.template.kind == "project")

    def _named(self, name: str) -> Room:
        require(name in self.joined, f"no room line has stated the room {name[:80]!r}")
        return self.joined[name]

    def add(self, room: Room) -> None:
        require(room.name and 0 <= room.usd_per_second <= 1e6, "a room needs a name and a sane price")
        if room.key:
            stored_key(room.key)
        if room.sat_out:
            self._sitting_out.add(room.name)
            require(len(self._sitting_out) <= _MOST_SITTING_OUT, f"more than {_MOST_SITTING_OUT} rooms sit out")
            return
        self._sitting_out.discard(room.name)
        old = self.joined.get(room.name, room)
        unchanged = (old.provider, old.isolation, old.engines, old.network) == (room.provider, room.isolation, room.engines, room.network)
        require(unchanged, "the room has another provider, tier, engine or network than before")
        require(old.key == room.key, "the room has another key than before")
        if old is room and not self._lacks(room, "program"):
            self.qualified.add(room.name)
        self.joined[room.name] = room
        require(len(self.joined) <= MOST_ROOMS, f"the batch has more than {MOST_ROOMS} rooms")

    def key_ids(self) -> set[Digest]:
        return {stored_key(room.key).id for room in self.joined.values() if room.key}

    def engines(self, stage: str, names: Collection[str]) -> int:
        return len({self.joined[name].engines.get(self.stages[stage][0], "") for name in names})

    def copies(self, stage: str, names: Collection[str]) -> int:
        """Counts the ways in which these rooms differ, by the plan's rule."""
        if self._plan.agree.differ_by == "engine":
            return self.engines(stage, names)
        return len({self.joined[name].provider for name in names} if self._plan.agree.differ_by == "provider" else names)

    def fix_roster(self, roster: Roster) -> None:
        require(self._plan.agree.copies == 0 and roster.stage in self.stages and roster.stage not in self.rosters, "no roster can come here")
        names = frozenset(self._named(name).name for name in roster.rooms)
        require(self.copies(roster.stage, names) >= 2, "the roster has fewer than two rooms that differ")
        self.rosters[roster.stage] = names

    def _lacks(self, room: Room, stage: str) -> str:
        """Says why a room cannot run a stage, if it cannot."""
        task, (language, needs_files) = self._plan.task, self.stages[stage]
        if TIERS.index(room.isolation) < TIERS.index(self._plan.min_isolation):
            return "the room's tier is below the floor"
        if not room.engines.get(language) or (needs_files and not room.projects):
            return "the room cannot run this stage"
        if task and stage == "program" and language == "shell" and task.image not in ("", room.image):
            return "the room does not serve the task's image"
        return ""

    def check_run(self, receipt: Receipt) -> None:
        plan, room = self._plan, self._named(receipt.room)
        language, _ = self.stages[receipt.stage]
        stated = (receipt.provider, receipt.isolation, receipt.engine)
        require(stated == (room.provider, room.isolation, room.engines.get(language, "")), "the run's provider, tier or engine is not its room's")
        lacks = self._lacks(room, receipt.stage)
        require(not lacks, lacks)
        require(plan.mode == "live" or plan.agree.copies or receipt.stage in self.rosters, "a run comes before its stage's roster")

    def reserve(self, line: Reserve) -> None:
        self._reserved += 1
        require(line.id == self._reserved, "the reservation is out of order")
        check_duration(line.billed_ms)
        self._unsettled[line.id] = self._named(line.room).name

    def settle(self, reservation: int, room: str, billed_ms: int) -> None:
        check_duration(billed_ms)
        require(not reservation or self._unsettled.pop(reservation, None) == room, f"the room has no open reservation {reservation}")

    def release(self, reservation: int, billed_ms: int) -> None:
        require(reservation in self._unsettled, f"there is no open reservation {reservation}")
        self.settle(reservation, self._unsettled[reservation], billed_ms)
