"""How much a scrape of a large cluster holds up the webhooks: make bench-scrape"""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from harness import Json, Slicewise, pod, time_sliced_node, whole_node

NODES = 5000
PODS_PER_NODE = 30
SECONDS = 4


def objects() -> Iterator[Json]:
    """Every node has GPUs, half of them shared by pods with limits, and there are 64 shapes."""
    for index in range(NODES):
        node, is_shared = f"node-{index}", index % 2 == 0
        yield time_sliced_node(node, cards=4, replicas=8) if is_shared else whole_node(node, 8)
        for seat in range(PODS_PER_NODE):
            gpus = int(is_shared or seat < 6)
            sharers = 8 if is_shared else None
            cpu = f"{100 + index % 64 * 10}m"
            yield pod(f"{node}-{seat}", gpus, cpu=cpu, node=node, max_sharers=sharers)


def time_requests(slicewise: Slicewise, path: str, body: bytes | None = None) -> list[float]:
    """Repeat a request on one connection, and return the milliseconds that each took."""
    times = []
    end = time.monotonic() + SECONDS
    with closing(slicewise.connect()) as connection:
        while (start := time.monotonic()) < end:
            connection.request(
                "POST" if body else "GET", path, body, {"Content-Type": "application/json"}
            )
            response = connection.getresponse()
            if not response.read() or response.status != 200:
                raise SystemExit(f"{path}: HTTP {response.status}")
            times.append((time.monotonic() - start) * 1000)
    return times


def report(what: str, times: list[float]) -> None:
    # A stall delays only one request, however long it is, so a lower percentile would hide it.
    tail = statistics.quantiles(times, n=1000, method="inclusive")[-1]
    print(f"| {what} | {len(times)} | {statistics.median(times):.2f} | {tail:.2f} |")


def main() -> None:
    call = json.dumps({"Pod": pod("new", 1), "NodeNames": ["node-0", "node-1"]}).encode()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        snapshot = Path(folder) / "snapshot.json"
        snapshot.write_text("\n".join(map(json.dumps, objects())))
        with Slicewise(Path(folder), "--snapshot", snapshot, log_level="warn") as slicewise:
            print("| Request | Count | Median (ms) | p99.9 (ms) |\n|---|---|---|---|")
            report("scrape", time_requests(slicewise, "/metrics"))
            report("filter", time_requests(slicewise, "/filter", call))
            scrapes = threads.submit(time_requests, slicewise, "/metrics")
            report("filter during nonstop scrapes", time_requests(slicewise, "/filter", call))
            scrapes.result()
            report("status", time_requests(slicewise, "/api/status"))
            pages = threads.submit(time_requests, slicewise, "/api/status")
            report("filter during nonstop status", time_requests(slicewise, "/filter", call))
            pages.result()


if __name__ == "__main__":
    main()
