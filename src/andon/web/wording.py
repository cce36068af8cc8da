"""Messages name the command's options. Reword them for the page and for the API."""

import re

from andon.web.catalogue import JOBS, READING, Job
from andon.web.schemas import TableOptions


def in_page_words(message: str, job: Job | None = None) -> str:
    """Name the page's controls where a message names the command's options.

    >>> in_page_words("Choose one with --sheet.")
    'Choose one with “Sheet”.'
    """
    fields = READING + (job.fields if job else ())
    names = {option: entry.label for entry in fields for option in entry.options}
    message = re.sub(r"--role (?:COLUMN=(\w+)|'[^']*=(\w+)')", r"“Read as: \1\2”", message)
    names["--role"] = "Read as"
    names |= {f"'andon {command}'": entry.title for command, entry in JOBS.items()}
    return re.sub(
        r"(?<![\w'-])--[a-z][a-z-]*|'andon \w+'",
        lambda found: f"“{names[found[0]]}”" if found[0] in names else found[0],
        message,
    )


def in_api_words(message: str) -> str:
    """Name the API's parameters where a message names the command's options.

    >>> in_api_words("Give --decimal , or --header-row.")
    'Give ?decimal=, or ?header_row.'
    """
    message = re.sub(r" \(--role [^()]*\)", "", message)  # The model fixes its inputs' roles.
    message = re.sub(r"--decimal ([.,])", r"?decimal=\1", message)
    message = message.replace("--month-first", "?day_first=false")
    for name in TableOptions.model_fields:
        message = message.replace(f"--{name.replace('_', '-')}", f"?{name}")
    return message
