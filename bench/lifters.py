"""How much of real code has semantics, and how it compares with Unicorn and the host CPU."""

from tests.support.lifters import LIBRARIES, check, lifters_faults

SAMPLES = 20


def run() -> None:
    print("| Code | Instructions | With semantics | AVX; with semantics | Forms; not run | Runs | Faults |")
    print("|---|---|---|---|---|---|---|")
    for name, path in LIBRARIES.items():
        report = check(path, seed=1, samples=SAMPLES)
        plain, avx = report["instructions"], report["avx"]
        faults = lifters_faults(report, "riscv64" if name.startswith("RISC-V") else None)
        cells = [
            name,
            f"{plain + avx:,}",
            f"{report['with_semantics'] / plain:.2%}",
            f"{avx / (plain + avx):.1%}; {report['avx_with_semantics'] / avx:.0%}" if avx else "none",
            f"{report['forms']}; {report['unchecked_forms']}",
            f"{report['unicorn_runs'] + report['host_runs']:,}",
            str(len(faults)),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        for fault in faults:
            print(f"  {fault}")
