"""Prints the rows of the table in docs/performance.md."""

from collections.abc import Callable

HEADER = "| Work, on `large` unless said | Steward | Peer or floor | Ratio | Target | Met |\n" + "|---" * 6 + "|"


def row(work: str, ours: str, other: str, ratio: str, target: str, met: bool) -> None:
    print(f"| {work} | {ours} | {other} | {ratio} | {target} | {'yes' if met else '**no**'} |", flush=True)


def aside(work: str, ours: str, other: str = "") -> None:
    """A figure that has no target."""
    print(f"| {work} | {ours} | {other} | | | |", flush=True)


def mib(amount: float) -> str:
    return f"{amount:.1f} MiB"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def faster(work: str, ours: float, peer: str, theirs: float, target: int) -> None:
    ratio = theirs / ours
    row(work, ms(ours), f"{peer} {ms(theirs)}", f"{ratio:.1f}x faster", f"{target}x", ratio >= target)


def within(work: str, ours: float, peer: str, theirs: float, target: float, unit: Callable[[float], str] = ms) -> None:
    ratio = f"{ours / theirs:.2f}x" if theirs else "none counted"
    row(work, unit(ours), f"{peer} {unit(theirs)}", ratio, f"within {target}x", ours <= target * theirs)


def fraction(work: str, ours: float, theirs: float, unit: str, target: int) -> None:
    ratio = f"1/{theirs / ours:.1f}" if ours else "none counted"
    row(work, f"{ours:.3g} {unit}", f"hermesd {theirs:.4g} {unit}", ratio, f"1/{target}", ours * target <= theirs)
