"""What a run records. It is saved as JSON."""

from dataclasses import dataclass, field
from typing import Any

OURS = ("auto", "avx2", "cranelift")
PEERS = ("numpy", "numexpr", "numba", "jax")


@dataclass
class Cell:
    """One workload, timed for each contestant."""

    workload: str
    side: int
    threads: int
    mode: str
    seconds: dict[str, float] = field(default_factory=dict)
    # The time to set a contestant up. It includes compiling, unless that was cached.
    setup_seconds: dict[str, float] = field(default_factory=dict)
    # Why a contestant sat the cell out.
    absent: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, int, int, str]:
        return (self.workload, self.side, self.threads, self.mode)

    def fastest(self, libraries: tuple[str, ...] = PEERS) -> str | None:
        names = [name for name in self.seconds if name.split()[0] in libraries]
        return min(names, key=self.seconds.__getitem__, default=None)

    def ratio(self, ours: str = "auto", libraries: tuple[str, ...] = PEERS) -> float | None:
        """How many times faster `ours` is than the fastest contestant from `libraries`."""
        peer = self.fastest(libraries)
        return self.seconds[peer] / self.seconds[ours] if peer and ours in self.seconds else None


@dataclass
class Run:
    # The hardware and the versions.
    setting: dict[str, str]
    # The cells of each timed section.
    sections: dict[str, list[Cell]] = field(default_factory=dict)
    # How far a call raised the process's peak memory, in bytes.
    memory: dict[str, int] = field(default_factory=dict)
    # The run that the peers' times were taken from, if it is not this one.
    peers_from: str | None = None

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Run":
        sections = saved["sections"].items()
        cells = {name: [Cell(**cell) for cell in section] for name, section in sections}
        return Run(**{**saved, "sections": cells})
