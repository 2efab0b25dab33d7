"""Seeds a target's corpus with the case corpus and the code in the language's manual."""

import json
import random
import re
import string
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def expressions() -> Iterator[str]:
    for line in (ROOT / "tests/data/cases.jsonl").read_text().splitlines():
        yield json.loads(line)["expr"]
    for code in re.findall(r"`([^`\n]+)`", (ROOT / "docs/language.md").read_text()):
        if re.fullmatch(r"[\w ]+", code):
            for name in code.split():
                yield from (f"{name}(a)", f"{name}(a, b)")
        else:
            yield code


def main(target: str) -> None:
    corpus = ROOT / "fuzz/corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(sorted(set(expressions()))):
        if target == "compare":
            backend, *dtypes = random.Random(text).choices(string.ascii_lowercase, k=4)
            text = f"{backend}{'a'.join(dtypes)}a\n{text}"
        (corpus / f"seed-{number}").write_text(text)


if __name__ == "__main__":
    main(sys.argv[1])
