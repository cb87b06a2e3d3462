"""The whole gallery end to end, and its pages in a real browser."""

import json
import shutil
from types import SimpleNamespace

import pytest
import xarray as xr

from bayes_gallery import catalogue, cli
from bayes_gallery.report.exhibits import PALETTE, colour

CORE = ["linear", "logistic", "mixture", "lda", "poisson"]
PAGES = ["index.html", *(f"{name}/index.html" for name in catalogue.names())]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    assert cli.execute(["run", "--out", str(folder), "--quiet"]) == 0
    return folder


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH; Debian's package is `chromium`")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


def test_a_method_has_one_colour_everywhere_and_shares_it_with_none_beside_it():
    seen = {}
    for topic in catalogue.all_topics():
        colours = {name: colour(SimpleNamespace(topic=topic, name=name)) for name in topic.methods}
        assert len(set(colours.values())) == min(len(colours), len(PALETTE)), topic.name
        assert all(seen.setdefault(name, shade) == shade for name, shade in colours.items()), topic.name


@pytest.mark.parametrize("name", CORE)
def test_each_core_topic_agrees_and_writes_its_files(name, reports):
    record = json.loads((reports / name / "result.json").read_text(encoding="utf-8"))
    assert (record["format"], record["topic"], record["status"]) == (1, name, "agree")
    assert {path.stem for path in (reports / name).glob("*.nc")} == set(record["methods"]) > {"pymc"}
    assert all(method["seconds"] > 0 for method in record["methods"].values())
    assert xr.load_datatree(reports / name / "pymc.nc").posterior.sizes["chain"] == 4
    page = (reports / name / "index.html").read_text(encoding="utf-8")
    assert (reports / name / "index.html").stat().st_size < 3e6
    for part in ("Rank plots of pymc", "Trace plots", "overlaid", "Table of gaps", "predictive check", "Pareto k"):
        assert part in page


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_quiet_and_fits_the_screen(name, width, reports, browser):
    page, complaints = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
    assert (reports / name).stat().st_size < 3e6
    page.goto((reports / name).as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt.length > 10)")
    for link in page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))"):
        file, _, anchor = link.partition("#")
        linked = (reports / name).parent / file if file else reports / name
        assert f'id="{anchor}"' in linked.read_text(encoding="utf-8") if anchor else linked.exists()
    assert complaints == []
    page.close()


@pytest.mark.parametrize("name", ["polynomial", "hamiltonian", "slice", "mixture", "ising", "lda"])
def test_every_slider_changes_its_frame(name, reports, browser):
    page = browser.new_page()
    page.goto((reports / "index.html").as_uri())
    page.click(f"a[href='{name}/index.html']")
    page.wait_for_url(f"**/{name}/index.html")
    figures = page.locator("figure:has(input)").all()
    assert figures
    for figure in figures:
        shown = []
        for key in ("Home", "ArrowRight"):
            figure.locator("input").press(key)
            shown.append((figure.locator("output").text_content(), figure.locator("img:visible").get_attribute("src")))
        assert all(now != then for now, then in zip(*shown, strict=True))
    page.close()


def test_a_method_is_found_on_the_index_and_shown_with_its_own_code(reports, browser):
    page = browser.new_page()
    page.goto((reports / "index.html").as_uri())
    gibbs = page.locator("tr", has=page.get_by_role("rowheader", name="Gibbs sampling")).locator("a")
    assert {link.get_attribute("href").split("/")[0] for link in gibbs.all()} >= {"linear", "mixture", "lda", "ising"}
    page.click("a[href='linear/index.html#method-nuts']")
    page.wait_for_load_state()
    shown = page.locator(".algorithm:visible")
    assert all(part in shown.inner_text() for part in ("def nuts_step", "agree", "effective draws a second"))
    assert "def whiten_gradient" not in shown.inner_text()
    shown.locator("summary").click()
    assert "def whiten_gradient" in shown.inner_text()
    page.click(".picker a:has-text('gibbs')")
    assert "def gibbs_sweep" in shown.inner_text()
    page.close()


def test_printing_unfolds_the_diagnostics_and_folds_them_again(reports, browser):
    page = browser.new_page()
    page.goto((reports / "linear/index.html").as_uri())
    page.evaluate("addEventListener('beforeprint', () => window.unfolded = document.querySelectorAll('[open]').length)")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.unfolded") == page.locator("details:not(.primitives)").count() > 0
    assert page.locator("[open]").count() == 0
    page.close()
