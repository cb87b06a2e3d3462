"""The whole gallery end to end, and its pages in a real browser."""

import base64
import json
import re
import shutil

import pytest
import xarray as xr

import bayes_gallery as bg
from bayes_gallery import catalogue, cli

pytestmark = pytest.mark.slow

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


@pytest.fixture(scope="module")
def visit(reports, browser):
    """Open a topic's page, or the index, always in one tab, because a new one costs more than most tests do."""
    page = browser.new_page()

    def go(name="", width=1280, media="screen"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.goto((reports / name / "index.html").as_uri())
        return page

    return go


def record_of(reports, name):
    return json.loads((reports / name / "result.json").read_text(encoding="utf-8"))


def figure_titled(page, title):
    return page.locator("figure", has=page.locator("h3", has_text=title))


def rows_of(figure):
    return figure.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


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


@pytest.mark.parametrize("name", ["polynomial", "hamiltonian", "slice", "mixture", "ising", "lda", "multilevel"])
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
    gibbs = page.get_by_role("region", name="Gibbs sampling").locator("a")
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


SHOW_ALL = """async () => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    document.querySelectorAll(".unpicked").forEach(each => each.classList.remove("unpicked"));
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
}"""
TOO_WIDE = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.textContent)"


@pytest.mark.parametrize("name", catalogue.names())
def test_on_a_phone_no_equation_is_cut_and_whatever_scrolls_says_so(name, visit):
    page = visit(name, 360)
    page.evaluate(SHOW_ALL)
    assert page.locator("math").count() > 0
    assert page.locator(".scroll:has(math)").evaluate_all(TOO_WIDE) == []
    boxes = page.locator(".scroll, pre").evaluate_all(
        "boxes => boxes.map(b => [b.scrollWidth > b.clientWidth + 1, getComputedStyle(b, '::before').content])"
    )
    assert any(scrolls for scrolls, _ in boxes)
    assert all(scrolls == ("Scroll" in sign) for scrolls, sign in boxes)


@pytest.mark.parametrize("name", ["", *catalogue.names()])
def test_on_a_phone_every_plot_can_be_enlarged_to_its_full_size(name, visit):
    page = visit(name, 360)
    page.evaluate(SHOW_ALL)
    widths = page.locator("figure:has(img)").evaluate_all(
        """figures => figures.map(figure => {
            figure.querySelector("button").click();
            const image = figure.querySelector(":not([hidden]) > img");
            return image.width / image.naturalWidth;
        })"""
    )
    assert min(widths) > 0.95
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("name", ["slice", "probability", "prediction"])
def test_nothing_jumps_as_a_slider_moves(name, width, visit):
    places = (
        visit(name, width)
        .locator("figure:has(input)")
        .evaluate_all(
            """figures => figures.map(figure => [...figure.querySelectorAll("[data-label]")].map((frame, at) => {
            const input = figure.querySelector("input"), top = part => part.getBoundingClientRect().top;
            input.value = at;
            input.dispatchEvent(new Event("input"));
            return [input, frame].map(part => Math.round(top(part) - top(figure))).join();
        }))"""
        )
    )
    assert {len(set(each)) for each in places} == {1}


@pytest.mark.parametrize("name", ["", *catalogue.names()])
def test_no_words_in_a_plot_collide_or_are_clipped(name, visit):
    faults = (
        visit(name)
        .locator("figure img")
        .evaluate_all(
            """images => images.flatMap(image => {
            const stage = document.body.appendChild(document.createElement("div")), faults = [];
            const bytes = Uint8Array.from(atob(image.src.split(",")[1]), each => each.charCodeAt());
            stage.innerHTML = new TextDecoder().decode(bytes);
            const whole = stage.querySelector("svg").getBoundingClientRect(), slack = 4;
            const words = [...stage.querySelectorAll("text")]
                .filter(text => !/rotate\\(-[1-8]/.test(text.getAttribute("transform")))  // slanted boxes overlap
                .map(text => [text.textContent, text.getBoundingClientRect()]);
            const shared = (a, b) => [
                Math.min(a.right, b.right) - Math.max(a.left, b.left),
                Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top)];
            words.forEach(([word, box], at) => {
                const [across, down] = shared(box, whole), title = image.alt.slice(0, 40);
                if (across < box.width - slack || down < box.height - slack) faults.push([title, word]);
                for (const [other, its] of words.slice(0, at))
                    if (Math.min(...shared(box, its)) > slack) faults.push([title, word, other]);
            });
            stage.remove();
            return faults;
        })"""
        )
    )
    assert faults == []


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("name", catalogue.names())
def test_picking_a_method_shows_its_mathematics_step_verdict_and_speed(name, width, visit, reports):
    page, topic = visit(name, width), catalogue.find(name)
    methods = {key: method for key, method in record_of(reports, name)["methods"].items() if method["kind"]}
    panels = page.locator(".picker a").evaluate_all(
        """tabs => tabs.map(tab => {
            tab.click();
            const [panel, ...others] = [...document.querySelectorAll(".algorithm")].filter(each => each.offsetHeight);
            const seen = part => [...panel.querySelectorAll(part)].filter(each => each.checkVisibility()).length;
            return [tab.textContent, panel.innerText, others.length, seen(".equations"), seen(".primitives pre")];
        })"""
    )
    assert [panel[0] for panel in panels] == list(methods)
    for key, text, others, equations, primitives in panels:
        assert all(part in text for part in (f"{key}:", methods[key]["status"], "CPU seconds", "def ")), key
        assert (others, primitives) == (0, 0)
        if not methods[key]["example"]:
            assert equations == len(topic.methods[key].algorithm.mathematics)


def test_a_link_to_a_method_brings_it_into_view(visit):
    page = visit("linear", 360)
    page.goto(page.url + "#method-hmc")
    page.locator("#method-hmc").wait_for()
    assert 0 < page.locator("#method-hmc h4").bounding_box()["y"] < 700


def test_each_card_names_its_methods_and_their_kinds(visit, reports):
    page = visit()
    for name in catalogue.names():
        card = page.locator(f".card[href='{name}/index.html']").inner_text()
        for key, method in record_of(reports, name)["methods"].items():
            assert method["example"] or key in card
            assert (method["kind"] or "") in card


@pytest.mark.parametrize("name", ["linear", "logistic", "mixture", "poisson"])
def test_the_estimates_are_open_and_follow_the_main_figure(name, visit):
    table = visit(name).locator("table", has_text="97.5%").first
    assert table.is_visible()
    assert table.bounding_box()["y"] < 1_400


@pytest.mark.parametrize("name", catalogue.names())
def test_on_paper_tables_fit_and_repeat_their_headings_and_titles_stay_with_plots(name, visit):
    page = visit(name, 700, "print")  # A4, less its margins
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert page.locator("table").count() == page.locator("table:has(thead th)").count() > 0
    blocks = page.locator("figure, details:has(figure)")
    assert set(blocks.evaluate_all("all => all.map(each => getComputedStyle(each).breakInside)")) == {"avoid"}
    assert page.locator(".algorithm:visible").count() == page.locator(".algorithm").count()


@pytest.mark.parametrize(("name", "title"), [("variational", "are pruned"), ("mixture", "EM, step by step")])
def test_a_caption_about_the_end_of_a_run_is_printed_under_the_last_frame(name, title, visit):
    page = visit(name)
    figure = figure_titled(page, title)
    labels = figure.locator("[data-label]").evaluate_all("frames => frames.map(frame => frame.dataset.label)")
    figure.locator("input").press("Home")
    for event, expected in (("beforeprint", labels[-1]), ("afterprint", labels[0])):
        page.evaluate(f"dispatchEvent(new Event('{event}'))")
        assert figure.locator("output").text_content() == expected
        assert figure.locator("[data-label]:visible").get_attribute("data-label") == expected


@pytest.mark.parametrize("name", catalogue.names())
def test_a_normal_prior_says_when_its_number_is_an_sd(name, reports):
    assert not re.search(r"Normal\([^,()]+, [\d.e+-]+\)", record_of(reports, name)["prior"])


def test_the_variational_answer_and_verdict_give_one_distance(visit, reports):
    distance = re.search(r"within ([\d.]+) posterior sd", visit("variational").inner_text(".answer"))[1]
    assert f"up to {distance} sd" in record_of(reports, "variational")["methods"]["svi"]["reason"]


def test_lda_describes_the_corpus_of_its_answer_and_names_documents_for_each_topic(visit):
    page = visit("lda")
    passages, caption = re.search(r"([\d,]+) passages", page.inner_text(".answer"))[1], page.inner_text("figcaption")
    assert f"Used {passages} documents" in caption
    assert "Dirichlet(0.15)" in caption
    rows = rows_of(figure_titled(page, "Which documents have which topic"))
    assert len(rows) == 20
    assert all(re.search(r", \d{4} \(\d+%\)", documents) for *_, documents in rows)


def test_classification_accounts_for_every_row_and_names_the_winner_of_each_table(visit):
    page = visit("classification")
    assert "339 of the 342 rows" in page.inner_text(".answer")
    figures = figure_titled(page, "Held-out scores").all()
    assert len(figures) == 2
    for figure in figures:
        losses = {row[0]: float(row[2]) for row in rows_of(figure)}
        winner = re.search(r"least log loss is from (\S+)\.$", figure.locator("figcaption").inner_text())[1]
        assert losses[winner] == min(losses.values())


def test_the_polynomial_answer_gives_the_least_error_in_the_figure(visit):
    page = visit("polynomial")
    plot = figure_titled(page, "against nonparametric").locator("img").get_attribute("src")
    errors = re.findall(r"test error ([\d.]+)", base64.b64decode(plot.partition(",")[2]).decode())
    assert len(errors) == 4
    assert f"least error of any method is {min(errors, key=float)} g" in page.inner_text(".answer")


def test_clustering_says_which_of_its_stopping_places_it_shows(visit):
    caption = figure_titled(visit("clustering"), "Dependence on the start").locator("figcaption").inner_text()
    assert re.search(r"stopped in (\d+) places.* number 1, number \d+ and number \1\.", caption)


def test_poisson_explains_its_ages_and_shows_which_basis_is_closer(visit):
    page = visit("poisson")
    assert "1 is 40 years and 5 is 80" in page.inner_text(".answer")
    rows = rows_of(figure_titled(page, "Laplace's evidence"))
    assert len(rows) == 3
    for _, rate, log_rate, closer in rows:
        assert rate != log_rate
        assert closer == ("in the rate" if abs(float(rate)) < abs(float(log_rate)) else "in the log rate")


def test_the_overlay_numbers_the_barrels_as_the_answer_does(visit):
    plot = figure_titled(visit("probability"), "overlaid").locator("img").get_attribute("src")
    words = re.findall(r">([^<]+)</text>", base64.b64decode(plot.partition(",")[2]).decode())
    assert [word for word in words if word.isdigit()] == ["1", "2"]


def test_the_mixtures_variational_method_alone_keeps_its_promise_and_writes_a_page(tmp_path):
    """It is here, in the gallery's process, because PyMC's mixture is slow to compile."""
    result = bg.run("mixture", method="variational")
    assert result.status == "agree"
    assert "variational Bayes" in result.save(tmp_path).read_text(encoding="utf-8")
