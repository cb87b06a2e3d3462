"""`list`: the topics, their methods and their options."""

from bayes_gallery import catalogue
from bayes_gallery.commands.output import print_record


def main(as_json: bool, options: dict[str, str], topics: list[str]) -> int:
    wanted = [catalogue.find(name).name for name in topics]
    entries = [entry for entry in catalogue.list_topics() if entry["topic"] in wanted or not wanted]
    if as_json:
        print_record(entries)
        return 0
    for entry in entries:
        print(f"{entry['topic']}: {entry['title']}. {entry['question']}")
        lines = {f"--method {name}": about for name, about in entry["methods"].items()}
        lines |= {f"--{name.replace('_', '-')}": about for name, about in entry["options"].items()}
        print("".join(f"  {flag:<27} {about}\n" for flag, about in lines.items()))
    return 0
