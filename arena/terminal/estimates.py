"""A gap in Elo with its interval, in words and for JSON. Duels and tunings share these."""

from arena.ratings.sequential import Estimate


def gap_text(estimate: Estimate | None) -> str:
    if estimate is None:
        return "unknown"
    if (estimate.low is None) != (estimate.high is None):  # a clean sweep gives only a bound
        return interval_text(estimate)
    return f"{round(estimate.elo):+} (95%: {interval_text(estimate)})"


def interval_text(estimate: Estimate) -> str:
    match estimate.low, estimate.high:
        case float(low), None:
            return f"at least {round(low):+}"
        case None, float(high):
            return f"at most {round(high):+}"
    return f"{round(estimate.low or 0):+} to {round(estimate.high or 0):+}"


def gap_to_dict(estimate: Estimate | None) -> dict[str, float | None]:
    if estimate is None:
        return dict.fromkeys(Estimate._fields)
    return {key: value and round(value, 1) for key, value in estimate._asdict().items()}
