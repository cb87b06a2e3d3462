"""The gallery's page on partial pooling. Its story, model and methods are those of any regression with group terms."""

from functools import partial
from typing import Any

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.topic import Example, Topic
from bayes_gallery.topics.pages import multilevel as page
from bayes_gallery.topics.pages.regression_checks import checks
from bayes_gallery.topics.shared import grouped, regression
from bayes_gallery.topics.shared.outcomes import NORMAL
from bayes_gallery.topics.shared.regression_after import after


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    weights: str | None = None,
) -> Regression:
    """
    data: a table; the default is radon in Minnesota's homes
    formula: such as 'y ~ x + (1 | group)', or 'y ~ x + (x | group)' for a slope in each group
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); sd=student_t(3, 0, 5); sigma=normal(0, 10)'
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    weights: the column that says how many identical rows each row stands for
    """
    read = partial(read_regression, "linear", prior=prior, multilevel=True, weights=weights)
    if data is None and formula is None:
        return read("radon", "log_radon ~ floor + (1 | county)").as_featured()
    return regression.question_for(read("radon" if data is None else data, formula, reading=Reading(decimal, sheet)))


def sleep() -> Regression:
    problem = load("sleepstudy", "Reaction ~ Days + (Days | Subject)")
    return regression.asking(problem, "On reaction times under sleep deprivation")


def dyestuff() -> Regression:
    return regression.asking(load("dyestuff2", "Yield ~ (1 | Batch)"), "On batches of dye that hardly differ")


def for_calibration() -> Regression:
    problem = load("sleepstudy", "Reaction ~ Days + (Days | Subject)")
    return load(problem.rows.iloc[:50:2], problem.recipe["formula"])


PARTS: dict[str, Any] = {"answer": page.answer, "figures": page.figures}
topic = Topic(
    name="multilevel",
    title="Multilevel regression",
    question="Which of Minnesota's counties have the most radon?",
    order=6,
    load=load,
    too_large=regression.too_large,
    for_calibration=for_calibration,
    examples={"sleep": Example(sleep, ["marginal"]), "dyestuff": Example(dyestuff, ["marginal"])},
    checks=checks,
    after=after("linear"),
    predict=NORMAL.predict,
    **grouped.parts("linear", [regression.NORMAL_NOISE]) | PARTS,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
