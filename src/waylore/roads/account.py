"""The lines in which an import says what it kept, dropped and repaired."""

from waylore.roads.geometry import road_edges
from waylore.roads.network import Network


def counted(*lines: tuple[str, int, str]) -> list[str]:
    """Each template filled with its count and noun. Lines that count nothing are left out."""
    return [
        template.format(f"{count:,} {noun}{'s' * (count != 1)}") for template, count, noun in lines if count
    ]


def summary(network: Network) -> str:
    """The size of what was kept."""
    size = (
        f"Kept {network.n_nodes:,} nodes and {network.n_edges:,} directed edge{'s' * (network.n_edges > 1)}"
    )
    if not network.has_positions:
        return f"{size}."
    return f"{size} on {network.length_m[road_edges(network)].sum() / 1000:,.1f} km of road."


def ignored_columns(names: list[str]) -> list[str]:
    """Shows up a misspelt column."""
    return [f"Ignored the columns {', '.join(repr(name[:40]) for name in names[:20])}."] if names else []
