"""Writes the tables of docs/options.md from the declared options."""

import re
from pathlib import Path

from orchestrator.policy.options import OPTIONS, Topic

PAGE = Path(__file__).parents[1] / "docs/options.md"


def tables():
    for topic in Topic:
        options = [option for option in OPTIONS.values() if option.topic is topic]
        per_play = ["", "These can also be given for one play, in the config file."] if options[0].per_play else []
        yield from [f"## {topic.value}", *per_play, "", "| Option | Meaning |", "|---|---|"]
        for option in options:
            usage = f"--{option.flag} {option.metavar}".strip().replace("|", r"\|")
            notes = " Repeatable." * option.repeatable + " Also for `resume`." * option.on_resume
            yield f"| `{usage}` | {option.help}{notes} |"
        yield ""


def page():
    written = "\n".join(["", *tables(), ""])
    return re.sub(r"(?<=reference`\. -->\n).*?(?=<!-- End)", lambda _: written, PAGE.read_text(), flags=re.S)


if __name__ == "__main__":
    PAGE.write_text(page())
