"""What release 0.1.0 stored, in today's form. This is the only place that knows how its records differ."""

from typing import Any

Stored = dict[str, Any]

# A spec of format 1 names no rule. These are the numbers by which it was judged, whatever later tasks use.
_RULE = {
    "version": 1,
    "parameters": {
        "harm": 1.1,
        "great_harm": 3.0,
        "lost_agreement": 0.7,
        "opposed_cosine": -0.3,
        "work_deviations": 3.0,
        "work_cosine": 0.25,
        "noise_effect": 2.0,
        "duplicate_cosine": 0.999,
        "echo_cosine": 0.9,
        "unusual_rarity": 1.25,
        "untrained_harm": 0.8,
        "clip_lengths": 3.0,
        "keep_share": 0.02,
        "mixing_steps": 20,
        "mixing_rate": 2.0,
        "most_even_shares": 4.0,
    },
}


def is_of(stored: object) -> bool:
    return isinstance(stored, dict) and stored.get("format") == 1


def node_config(stored: Stored) -> Stored:
    """Joining was then consent to the task's terms, whatever they were."""
    return stored | {"format": 2, "accepted_epsilon": 0}


def spec(stored: Stored) -> Stored:
    return task_file(stored) | {"rule": _RULE}


def task_file(stored: Stored) -> Stored:
    """It makes a new task, which the current rule judges."""
    data = stored.get("data")
    if not isinstance(data, dict) or not isinstance(columns := data.get("columns", []), list):
        return stored | {"format": 2}  # validation says what is wrong
    # Any column of numbers could hold dates, and any column of the files could be the group.
    columns = [c | {"dates": True} if isinstance(c, dict) and c.get("kind") == "number" else c for c in columns]
    is_unused = stored.get("group") and not any(
        isinstance(c, dict) and c.get("name") == stored["group"] for c in columns
    )
    return stored | {"format": 2, "data": data | {"columns": columns, "unused": [stored["group"]] if is_unused else []}}
