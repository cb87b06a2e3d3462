"""The two sides share no code, and the light paths stay light."""

import ast
import graphlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HEAVY = {"pymc", "pytensor", "nutpie", "arviz", "arviz_stats", "arviz_base", "arviz_plots", "matplotlib"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("folder", "ours", "banned"),
    [("data", {"data"}, HEAVY), ("models", {"data", "models"}, {"numba"}), ("inference", {"data", "inference"}, HEAVY)],
)
def test_each_folder_imports_only_what_it_may(folder, ours, banned):
    found = [(path, name.split(".")) for path in (ROOT / folder).rglob("*.py") for name in imports(path)]
    assert found
    for path, (package, *rest) in found:
        assert package not in banned | {"sklearn", "statsmodels"}, path
        assert package != "bayes_gallery" or rest[0] in ours, path


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["bayes_gallery", *parts[parts[0] == "gallery" :]]).removesuffix(".__init__")


def cycle_among(sources):
    """Imports inside a function, or under TYPE_CHECKING, count too."""

    def home(name):
        return name if name in sources else name.rpartition(".")[0]

    graph = {name: ({home(each) for each in imports(path)} & sources.keys()) - {name} for name, path in sources.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_no_import_is_in_a_cycle():
    paths = [path for folder in ("data", "models", "inference", "gallery") for path in (ROOT / folder).rglob("*.py")]
    assert cycle_among({module_name(path): path for path in paths}) is None


@pytest.mark.parametrize("hidden", ["def f():\n    from p import a", "if TYPE_CHECKING:\n    from p.a import Name"])
def test_a_hidden_cycle_is_found(tmp_path, hidden):
    (tmp_path / "a.py").write_text("import p.b")
    (tmp_path / "b.py").write_text(hidden)
    assert set(cycle_among({"p.a": tmp_path / "a.py", "p.b": tmp_path / "b.py"})) == {"p.a", "p.b"}


def test_a_second_process_compiles_nothing_and_fit_loads_neither_pymc_nor_matplotlib():
    code = """
import sys
from numba.core import event
import bayes_gallery as bg
with event.install_recorder("numba:compile") as compiled:
    bg.list_topics()
    for topic, method in {"linear": "nuts", "logistic": None, "poisson": "hmc", "mixture": None}.items():
        bg.fit(topic, method=method, draws=500)
print(len(compiled.buffer), sorted({"pymc", "pytensor", "matplotlib"} & set(sys.modules)))
"""
    python(code)
    assert python(code) == "0 []"


def test_the_kernels_run_as_plain_python():
    code = """
import bayes_gallery as bg
for topic, method in [("linear", "nuts"), ("poisson", None)]:
    print(float(bg.fit(topic, method=method, draws=300, tune=200).posterior["coef"][..., 1].mean()))
"""
    slope, age = map(float, python(code, NUMBA_DISABLE_JIT="1").split())
    assert slope == pytest.approx(-0.01333, abs=0.0002)
    assert age == pytest.approx(2.38, abs=0.05)
