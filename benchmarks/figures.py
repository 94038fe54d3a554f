"""How many seeded wrong figures the answer check flags, and how many right ones.

    python benchmarks/figures.py CORPORA [--sets xquad-en ...] [--cases 100] [--seed 2]

A case is a sentence of a document, given as an answer beside its passage and the four around it. Half of the
answers cite the passage, and half cite nothing. One figure of the sentence is rewritten: rightly (reformatted or
rounded) or wrongly (a digit, a magnitude or a word changed). The patterns here are not the checker's own.
"""

import argparse
import random
import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from askdir.agent.checks.checking import check
from askdir.agent.evaluation.measures import estimate
from askdir.agent.records import Source

SETS = ["xquad-en", "xquad-zh", "korquad-ko", "chunking-eval", "legal-contractnli", "scifact", "aws-docs"]
PASSAGE = 900
SENTENCE = re.compile(r"(?:[^.。\n]|\.(?=\S))+[.。]")
WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]


def changed_digit(text, rng):
    places = [at for at, character in enumerate(text) if character.isdigit()]
    at = rng.choice(places)
    digit = rng.choice([d for d in ("123456789" if at == places[0] else "0123456789") if d != text[at]])
    return text[:at] + digit + text[at + 1 :]


def number(match, rng):
    written, unit = match[1], match[2] or ""
    value = Decimal(written.replace(",", ""))
    year = re.fullmatch(r"1\d{3}|20\d\d", written)
    right = [match[0] if year else f"{value}{unit}" if "," in written else f"{value:,}{unit}"]
    wrong = [changed_digit(written, rng) + unit for _ in range(3)]
    if value and not year:
        wrong.append(f"{value * 10:,}{unit}")
    if "." in written and value >= 5:
        right.append(f"{value.quantize(Decimal(1).scaleb(value.as_tuple().exponent + 1), ROUND_HALF_UP):,}{unit}")
    if value > 100 and not year:
        right.append(f"about {value.quantize(Decimal(1).scaleb(value.adjusted() - 1), ROUND_HALF_UP):,f}{unit}")
    if value >= 10**6 and not unit:
        right.append(f"{value / 10**6:.1f} million")
    if unit == "%":
        right.append(f"{written} percent")
    elif unit:
        right += [f"{value * (10**6 if 'million' in unit else 10**9):,.0f}", written + unit[1].upper()]
        wrong.append(written + (" billion" if "million" in unit else " million"))
    elif written.isdigit() and 2 <= value <= 12 and match.string.isascii():
        right.append(WORDS[int(value) - 2])
        wrong.append(rng.choice([word for word in WORDS if word != right[-1]]))
    return rng.choice(right), rng.choice(wrong)


def day(match, rng):
    if match[1]:
        when = date(*map(int, match.groups()))
    else:
        when = datetime.strptime(match[0], "%B %d, %Y" if "," in match[0] else "%d %B %Y").date()
    other = when + timedelta(days=rng.choice([-365, -31, -10, -1, 1, 7, 30, 365]))
    forms = ["{0:%Y-%m-%d}", "{0.day} {0:%B %Y}", "{0:%b} {0.day}, {0:%Y}", "{0:%d/%m/%Y}", "{0:%m/%d/%Y}"]
    return rng.choice(forms).format(when), rng.choice(forms).format(other)


def identifier(match, rng):
    return rng.choice([match[0], f"**{match[0]}**", f"`{match[0]}`"]), changed_digit(match[0], rng)


def quotation(match, rng):
    words = match[0].split()
    at = rng.randrange(len(words))
    altered = [*words[:at], rng.choice(["never", "always", "rarely", "mostly"]), *words[at + 1 :]]
    return rng.choice([f'"{match[0].capitalize()},"', f"“{match[0]}”"]), f'"{" ".join(altered)}"'


MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
KINDS = {
    number: r"(?<![\w.,/:\[-])((?:\d{1,3}(?:,\d{3})+|\d{1,9})(?:\.\d+)?)(%| [mb]illion)?(?![\w/:\]-]|[.,]\d)",
    day: rf"(\d{{4}}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]|\b\d\d? {MONTH} \d{{4}}|{MONTH} \d\d?, \d{{4}}",
    identifier: r"(?<![\w.-])(?:[A-Z]+[-_]?\d+[A-Z]*|\d+\.\d+\.\d+)(?![\w-]|\.\d)",
    quotation: r"(?<= )[a-z]+(?: [a-z]+){4,7}(?= )",
}


def passages(file):
    """A file's sentences, gathered into passages."""
    gathered = [[]]
    for sentence in SENTENCE.findall(file.read_text(encoding="utf-8", errors="replace")):
        if sum(map(len, gathered[-1])) + len(sentence) > PASSAGE:
            gathered.append([])
        gathered[-1].append(sentence.strip())
    return gathered


def cases(folder, rng, count):
    """Up to `count` cases of each kind, as (kind, match, sources, the number of the match's source)."""
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".txt", ".md"))
    found = defaultdict(list)
    for file in rng.sample(files, min(len(files), 200)):
        parts = passages(file)
        for at, sentences in enumerate(parts):
            near = range(max(0, at - 2), min(len(parts), at + 3))
            sources = [Source(n + 1 - near[0], file.name, None, " ".join(parts[n])) for n in near]
            for kind, pattern in KINDS.items():
                for sentence in sentences:
                    matches = [m for m in re.finditer(pattern, sentence, re.ASCII) if m.start()]
                    if matches and 30 < len(sentence) < 400 and not re.search('["“”`]', sentence):
                        found[kind].append((kind, rng.choice(matches), sources, at + 1 - near[0]))
    return [case for some in found.values() for case in rng.sample(some, min(count, len(some)))]


def unverified(match, figure, sources, marker):
    answer = match.string[: match.start()] + figure + match.string[match.end() :] + marker
    return set(check("", answer, sources, []).unverified)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--cases", type=int, default=100, help="for each kind of figure in each set")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--show", action="store_true", help="print the cases that the check gets wrong")
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    results = defaultdict(list)
    for name in arguments.sets:
        for kind, match, sources, n in cases(arguments.corpora / name / "docs", rng, arguments.cases):
            marker = rng.choice(["", f" [{n}]"])
            right, wrong = kind(match, rng)
            false_alarms = unverified(match, right, sources, marker)
            flags = bool(unverified(match, wrong, sources, marker) - false_alarms), bool(false_alarms)
            for group in (f"kind: {kind.__name__}", f"set: {name}", "total"):
                results[group].append(flags)
            if arguments.show and flags != (True, False):
                verdict = f"flagged {false_alarms} for {right!r}" if false_alarms else f"passed {wrong!r}"
                print(f"{match[0]!r}: {verdict} in {match.string}")
    print("| | Cases | Wrong ones flagged | Right ones flagged |\n|---|---|---|---|")
    for group, flags in sorted(results.items()):
        shares = [estimate(group, column) for column in zip(*flags, strict=True)]
        cells = (f"{share.mean:.1%} ({share.low:.1%} to {share.high:.1%})" for share in shares)
        print(f"| {group} | {len(flags)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
