"""What exports write where a value is missing, and how they spell units."""

import re

_GAP_WORD = re.compile(
    r"""[-–—?*.#_/]+ | \#[^\W\d][\w/]*[!?]? | \\n | <na> | \(?(null|blank|empty)\)?
    | [-+]?(nan|inf|infinity|∞|1\.\#\w+)
    | n[./]?[adv]\.? | nat | none | nil | missing | unknown | undefined | invalid | k\.a\. | brak
    | no\ (data|value|sample|result) | not\ (available|measured|connect(ed)?) | error | err(:\d+)?
    | bad(\ (input|quality|data|value))? | (i/o\ )?timeout | (comm|calc)\ fail(ed)? | offline
    | shutdown | (intf\ shut) | scan\ off | pt\ created | configure | (over|under)\ ?(range|flow)
    | out\ of\ (range|serv(ice)?)""",
    re.IGNORECASE | re.VERBOSE,
)

_SYMBOL = r"""(?:[°º]\ ?[CFK]? | ℃ | [%‰€$£] | deg(?:rees?)?\ ?[CF]? | cel[sc]ius | ppm | ppb | rpm
    | [kMGmµμuncdh]?(?:m|g|s|l|L|N|Nm|Pa|bar|V|A|W|Wh|VA|J|Hz|Ω|S)[23²³]? | K | C | F | t | h | d
    | min | sec | hrs? | days? | psi[ag]? | in | ft | lbs? | pcs | dB | ohms? | volts? | mol | cc
    | HRC | HB | HV | EUR | USD | PLN | U | units?
    | seconds? | minutes? | hours? | met(?:re|er)s?)"""
UNIT = re.compile(rf"(?:1/)?{_SYMBOL}(?:[/·*]{_SYMBOL})*", re.VERBOSE)
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)")
_UNIT_IN_NAME = re.compile(r".*\S\s*(?:\[([^\[\]]+)\]|\(([^()]+)\))")


def is_gap_word(cell: str) -> bool:
    """Tell whether a cell among numbers is a known way to say that there is no value."""
    return _GAP_WORD.fullmatch(cell) is not None


def is_unit(cell: str) -> bool:
    return bool(_BRACKETED.fullmatch(cell) or UNIT.fullmatch(cell))


def bare_unit(cell: str) -> str:
    """Return the unit in a cell of a units row: empty where it has none."""
    unit = cell[1:-1].strip() if _BRACKETED.fullmatch(cell) else cell
    return "" if is_gap_word(unit) else unit


def unit_in_name(name: str) -> str:
    """Return the unit that ends a column name. Round brackets hold other things too.

    >>> [unit_in_name(name) for name in ("Torque [Nm]", "Age (day)", "CO(GT)", "Zone[3]")]
    ['Nm', 'day', '', '']
    """
    match = _UNIT_IN_NAME.fullmatch(name)
    if match is None:
        return ""
    if match[1]:
        return "" if match[1].isdigit() else bare_unit(match[1].strip())
    return match[2] if UNIT.fullmatch(match[2]) else ""
