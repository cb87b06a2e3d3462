"""The data sets that ship with the gallery. README.md beside this file gives their origins and licences."""

from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "sets"

CREDITS = {
    "olympic-men": "Winning times of the men's Olympic 100 m.",
    "olympic-women": "Winning times of the women's Olympic 100 m.",
    "wells": "Bangladesh wells: Gelman and Hill, through the R package carData (GPL-2 or later).",
    "challenger": "Space shuttle O-rings: the Rogers Commission.",
    "faithful": "Old Faithful: Azzalini and Bowman, through R (GPL).",
    "seven-scientists": "The seven scientists: MacKay, Information Theory, Inference, and Learning Algorithms.",
    "horse-kicks": "Deaths by horse kick: Bortkiewicz, 1898.",
    "doctors": "Coronary deaths of British doctors: Doll and Hill.",
    "state-of-the-union": "State of the Union messages: the American Presidency Project (public domain).",
    "state-of-the-union-small": "State of the Union messages: the American Presidency Project (public domain).",
    "motorcycle": "Head acceleration in a simulated motorcycle crash: Silverman, through the R package MASS (GPL).",
    "penguins": "Palmer penguins: Gorman and Palmer Station LTER, through Horst, Hill and Gorman (CC0).",
    "digits": "Handwritten digits: Alpaydin and Kaynak, through the UCI repository and scikit-learn.",
    "sms": "Part of the SMS Spam Collection: Almeida and Gómez Hidalgo (CC BY 4.0), with numbers and addresses masked.",
    "radon": "Radon in Minnesota homes: the US EPA, through Gelman and Hill and the R package HLMdiag (GPL-2).",
    "sleepstudy": "Sleep deprivation: Belenky and others, 2003, through the R package lme4 (GPL-2 or later).",
    "dyestuff2": "Simulated yields of dyestuff: Box and Tiao, through the R package lme4 (GPL-2 or later).",
    "penicillin": "Assays of penicillin: Davies and Goldsmith, through the R package lme4 (GPL-2 or later).",
    "pastes": "Strengths of paste: Davies and Goldsmith, through the R package lme4 (GPL-2 or later).",
    "cbpp": "Pleuropneumonia in cattle herds: Lesnoff and others, 2004, through the R package lme4 (GPL-2 or later).",
    "quine": "Days absent from school: Quine, through the R package MASS.",
    "housing": "Satisfaction with housing in Copenhagen: Madsen, 1976, through the R package MASS.",
    "hills": "Record times of Scottish hill races: Atkinson, through the R package MASS.",
    "phones": "Telephone calls from Belgium: Rousseeuw and Leroy, through the R package MASS.",
    "pride-and-prejudice": "Pride and Prejudice: Jane Austen (public domain), through the R package janeaustenr.",
}


def path_of(name: str) -> Path:
    return next(FOLDER.glob(f"{name}.*"))


def locate(source: Any) -> Any:
    """A path for anything that names a file or a bundled set; a file of the user's wins. All else passes through."""
    if not isinstance(source, str | Path):
        return source
    if source in CREDITS and not Path(source).is_file():
        return path_of(str(source))
    return Path(source).expanduser()


def describe(path: Path) -> tuple[str, str]:
    """The name that pages give a file, and its credit if it is one of ours. Folders stay private."""
    if path.parent != FOLDER:
        return path.name, ""
    name = path.name.partition(".")[0]
    return name, CREDITS[name]
