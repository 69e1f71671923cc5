"""CPU time and peak memory of `synth`, `hazard` and `loss` for Florida on a local Dask cluster, by years.

python -m benchmarks.cluster 20000 100000 1000000

A million years need 11 GB in the temporary directory.
"""

import resource
import tempfile
from pathlib import Path

import click
import dask
from distributed import Client, LocalCluster

from benchmarks.measure import EXAMPLE_PORTFOLIO, TCT, convert_rss_to_mb, measure_process, print_results

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
# Dask's default makes glibc return every large array to the system, which doubles a worker's CPU time.
ALLOCATOR_ENVIRONMENT = {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}
# Dask's monitoring takes 5% of a core in each process, so its cost would depend on the machine's load.
MONITORING_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.interval": "500ms",
    "distributed.worker.memory.monitor-interval": "1s",
}


def measure_own_usage() -> tuple[float, float]:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime, convert_rss_to_mb(usage.ru_maxrss)


def measure_on_cluster(worker_count: int, *arguments: object) -> dict[str, object]:
    """Run one command on a new cluster, whose scheduler is in this process."""
    start_cpu_s, _ = measure_own_usage()
    with LocalCluster(n_workers=worker_count, threads_per_worker=1, **LOOPBACK) as cluster:
        command = measure_process(TCT, *arguments, f"--scheduler={cluster.scheduler_address}")
        with Client(cluster) as client:
            worker_cpu_s, worker_mb = zip(*client.run(measure_own_usage).values(), strict=True)
    scheduler_cpu_s, scheduler_mb = measure_own_usage()
    return {
        "CPU s": command.cpu_s + sum(worker_cpu_s) + scheduler_cpu_s - start_cpu_s,
        "of it in the command": command.cpu_s,
        "command MB": command.peak_mb,
        "worker MB": max(worker_mb),
        "scheduler MB": scheduler_mb,
    }


@click.command(help=__doc__)
@click.argument("year_counts", nargs=-1, type=int, required=True)
@click.option("--workers", "worker_count", default=2, help="The number of worker processes.")
def main(year_counts: tuple[int, ...], worker_count: int) -> None:
    dask.config.set(MONITORING_CONFIG | {"distributed.nanny.pre-spawn-environ": ALLOCATOR_ENVIRONMENT})
    portfolio = [f"--{name}={path}" for name, path in EXAMPLE_PORTFOLIO.items()]
    rows = []
    for year_count in year_counts:
        with tempfile.TemporaryDirectory() as directory:
            catalogue = Path(directory, "synth", "catalogue.nc")
            for command, arguments in {
                "synth": ["--region=florida", f"--years={year_count}"],
                "hazard": [catalogue],
                "loss": [catalogue, *portfolio],
            }.items():
                usage = measure_on_cluster(worker_count, command, *arguments, f"--out={directory}/{command}")
                rows.append({"command": command, "years": year_count} | usage)
                click.echo(f"{command}, {year_count:,} years: {usage['CPU s']:.0f} CPU s", err=True)
    print_results(f"With the reports, on {worker_count} workers", rows)


if __name__ == "__main__":
    main()
