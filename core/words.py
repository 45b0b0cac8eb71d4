"""Numbers and lists as they read in a sentence."""

from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    """Whole with thousands separators when large, three significant digits when small."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value + 0.0:.3g}"


def percent(share: float) -> str:
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.0%}" if abs(share) >= 0.0995 else f"{100 * share:.2g}%"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def quoted(names: Iterable[object], most: int = 8) -> str:
    shown = [f"'{name}'" for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def either(values: Iterable[str]) -> str:
    return " or ".join(f"'{value}'" if value else "blank" for value in values)


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds > 100 else f"{max(seconds, 2):.0f} seconds"
