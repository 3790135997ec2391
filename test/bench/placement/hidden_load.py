"""Time-sliced cards whose pods do not say what memory they use. One that finds too little fails.

slicewise sees what a default dcgm-exporter shows: each card's sum, late, under the name of one of
its pods. The two rivals are models of kube-scheduler's scores, since all pods ask for the same.
"""

from __future__ import annotations

import json
import random
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from statistics import fmean

from harness import HarnessError, Json, pod, slicewise_binary, time_sliced_node
from harness.nodes import T4

HIDDEN_LOAD = "hidden-load"
STOCK, TUNED, COUNTING, MEASURING = "like stock", "like tuned", "counting", "measuring"
POLICIES = (TUNED, STOCK, COUNTING, MEASURING)
# Cards in a node, and the percent of all memory that pods ask for.
ROWS = ((1, 50), (1, 65), (1, 80), (2, 65), (4, 65))

_CARDS, _REPLICAS, _SERVICES = 48, 4, 24
_CARD_BYTES = T4.memory_mib * 2**20
_EPOCH = 1_700_000_000
# In seconds.
_LIFETIME = 6 * 3600
_TO_SHOW = 120
_TO_LEAVE = 45  # The exporter's interval and Prometheus's.
_WINDOW = 900


@dataclass
class Job:
    name: str
    start: int
    end: int
    share: int  # Thousandths of a card's memory.
    service: str | None
    has_failed: bool = False

    def changes(self) -> tuple[int, ...]:
        """When the exporter's series change on its account."""
        return self.start + _TO_LEAVE, self.start + _TO_SHOW, self.end + _TO_LEAVE


@dataclass
class Card:
    node: str
    index: int
    jobs: list[Job] = field(default_factory=list)  # Including those that have ended lately.

    def present(self, now: int) -> list[Job]:
        return [job for job in self.jobs if job.start <= now < job.end]

    def shown(self, now: int) -> tuple[str | None, int]:
        """The pod that the card's series names, and its bytes in use."""
        jobs = [job for job in self.jobs if job.start + _TO_LEAVE <= now < job.end + _TO_LEAVE]
        shares = (job.share for job in jobs if not job.has_failed and job.start + _TO_SHOW <= now)
        name = max((job.name for job in jobs), key=lambda name: name[::-1], default=None)
        return name, min(sum(shares), 1000) * _CARD_BYTES // 1000

    def samples(self, now: int) -> Iterator[Json]:
        self.jobs = [job for job in self.jobs if job.end + _TO_LEAVE + _WINDOW > now]
        name, used = self.shown(now)
        place = {"node": self.node, "card": self.index}
        yield {**place, "pod": name, "bytes": used}
        changes = (then for job in self.jobs for then in job.changes() if 0 < now - then < _WINDOW)
        for name, used in {(name, used), *(self.shown(then - 1) for then in changes)}:
            yield {**place, "pod": name, "bytes": used, "isPeak": True}


@dataclass(frozen=True)
class Outcome:
    """Each is a percent of the pods that count."""

    failed: float
    refused: float


def draw_jobs(shares: Sequence[int], percent: int, seed: int) -> list[Job]:
    dice = random.Random(seed)
    services = {f"service-{index}": dice.choice(shares) for index in range(_SERVICES)}
    mean_share = (fmean(services.values()) + 2 * fmean(shares)) / 3
    rate = percent / 100 * _CARDS * 1000 / mean_share / _LIFETIME
    jobs: list[Job] = []
    now = 0.0
    while (now := now + dice.expovariate(rate)) < 6 * _LIFETIME:
        service = dice.choice(list(services)) if dice.random() < 1 / 3 else None
        share = services[service] if service else dice.choice(shares)
        end = now + 1 + dice.expovariate(1 / _LIFETIME)
        jobs.append(Job(f"pod-{len(jobs)}", int(now), int(end), share, service))
    return jobs


def _manifest(job: Job, node: str | None = None) -> Json:
    manifest = pod(job.name, 1, workload=job.service, node=node)
    start = datetime.fromtimestamp(_EPOCH + job.start, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    manifest["metadata"] |= {"uid": job.name, "creationTimestamp": start}
    manifest["status"] = {"phase": "Running" if node else "Pending"}
    return manifest


class Placer:
    """Drives placer.c, which is built beside the program."""

    def __init__(self, config: Path | None) -> None:
        command = [slicewise_binary().with_name("placer"), *([config] if config else [])]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def tell(self, **line: object) -> None:
        print(json.dumps(line), file=self._process.stdin)

    def choose(self, job: Job) -> str:
        assert self._process.stdout
        print(json.dumps({"place": _manifest(job)}), file=self._process.stdin, flush=True)
        return self._process.stdout.readline().strip()

    def close(self) -> None:
        self._process.communicate()
        if self._process.returncode != 0:
            raise HarnessError(f"placer exited with status {self._process.returncode}")


class Run:
    def __init__(self, cards_per_node: int, policy: str, seed: int, config: Path | None) -> None:
        names = [f"node-{index:02}" for index in range(_CARDS // cards_per_node)]
        self._nodes = {name: [Card(name, i) for i in range(cards_per_node)] for name in names}
        self._policy = policy
        self._dice = random.Random(f"plugin-{seed}")
        self._placer = Placer(config)
        self._running: list[Job] = []
        for name in names:
            self._placer.tell(node=time_sliced_node(name, cards_per_node, _REPLICAS))

    def play(self, jobs: Sequence[Job]) -> Outcome:
        refused = {job.name for job in jobs if not self._arrive(job)}
        self._placer.close()
        counted = [job for job in jobs if job.start >= 3 * _LIFETIME]
        return Outcome(
            failed=100 * fmean(job.has_failed for job in counted),
            refused=100 * fmean(job.name in refused for job in counted),
        )

    def _arrive(self, job: Job) -> bool:
        for ended in [each for each in self._running if each.end <= job.start]:
            self._running.remove(ended)
            self._placer.tell(delete=ended.name)
        node = self._choose(job)
        if not node:
            self._placer.tell(delete=job.name)
            return False
        cards = self._nodes[node]
        card = min(cards, key=lambda card: (len(card.present(job.start)), self._dice.random()))
        used = sum(each.share for each in card.present(job.start) if not each.has_failed)
        job.has_failed = used + job.share > 1000
        card.jobs.append(job)
        self._running.append(job)
        self._placer.tell(pod=_manifest(job, node))
        return True

    def _choose(self, job: Job) -> str | None:
        if self._policy == MEASURING:
            cards = [card for cards in self._nodes.values() for card in cards]
            samples = [sample for card in cards for sample in card.samples(job.start)]
            samples.sort(key=lambda sample: "isPeak" in sample)
            self._placer.tell(samples=samples, now=_EPOCH + job.start)
        if self._policy in (COUNTING, MEASURING):
            return self._placer.choose(job)
        sign = 1 if self._policy == STOCK else -1
        choices = []
        for name, cards in self._nodes.items():
            pods = sum(len(card.present(job.start)) for card in cards)
            if pods < len(cards) * _REPLICAS:
                choices.append((sign * pods, self._dice.random(), name))
        return min(choices)[2] if choices else None


def run(
    shares: Sequence[int], row: tuple[int, int], policy: str, seed: int, config: Path | None = None
) -> Outcome:
    cards_per_node, percent = row
    return Run(cards_per_node, policy, seed, config).play(draw_jobs(shares, percent, seed))
