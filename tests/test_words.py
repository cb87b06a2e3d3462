"""Posts full of links and markup, and scripts that have no spaces."""

import json

import pytest

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.readers.text import read_documents
from bayes_gallery.data.readers.words import words

CHINESE = {
    "text": ["我们喜欢足球比赛", "今天的足球比赛很精彩", "股票市场今天下跌", "股票价格上涨了"],
    "label": list("aabb"),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cats &amp; dogs &amp;amp; caf&eacute;s don&#39;t &lt;3", "cats dogs cafés don't"),
        ("see HTTPS://t.co/Ab3?x=y&amp;z=w and www.example.de/a", "see and <link> <link>"),
        ("pic.twitter.com/xyz bit.ly/q (example.org).", "<link> <link> <link>"),
        ("write to first.last+tag@example.com, @bob", "write to bob <e-mail>"),
        ('good<br />film <a href="https://example.com">here</a>', "good film here"),
        ("and/or R&D; a<b and c>d end.come", "and or r d a b and c d end come"),
        ("我爱北京，iPhone很好。好", "我爱 爱北 北京 iphone 很好 好"),
        ("看https://t.cn/a天安门", "看 天安 安门 <link>"),
        ("コーヒーを", "コー ーヒ ヒー ーを"),
        ("ดื่มนม", "ดื่ม มน นม"),
        ("한국어 문장 हिन्दी", "한국어 문장 हिन्दी"),
        pytest.param("&#" + "9" * 5_000 + ";", "", id="an entity too long for int"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(("name", "with_addresses"), [("state-of-the-union-small", 0), ("sms", 2)])
def test_the_bundled_texts_are_split_as_before_but_for_their_addresses(name, with_addresses):
    changed = [text for text in read_documents(name, "text").texts if words(text) != words(text, rule=1)]
    assert [".edu" in text for text in changed] == [True] * with_addresses


def test_links_are_no_topic_but_are_evidence_of_a_class():
    posts = {"text": ["cats &amp; dogs https://t.co/a", "fish me@example.com"], "label": ["a", "b"]}
    corpus = find("lda").load(posts, 2)
    assert set(corpus.coords["word"]) == {"cats", "dogs", "fish"}
    assert "addresses are left out" in corpus.notices[0]
    assert bg.predict(bg.fit("naive-bayes", posts), ["http://example.net"])["a"][0] > 0.6


def test_chinese_is_counted_in_pairs_with_a_notice():
    fit = bg.fit("naive-bayes", CHINESE)
    assert bg.predict(fit, ["他不看足球比赛"])["a"][0] > 0.9
    assert "pairs of characters" in fit.attrs["notices"]
    corpus = find("lda").load(CHINESE, 2)
    assert "足球" in corpus.coords["word"]
    assert "pairs of characters" in corpus.notices[0]


def test_an_earlier_releases_fit_splits_new_text_as_it_split_its_own():
    fit = bg.fit("naive-bayes", {"text": ["one", "two"], "label": ["a", "b"]})
    recipe = json.loads(fit.attrs["recipe"]) | {"words": ["足球比赛", "http"]}
    del recipe["word_rule"]
    fit.attrs |= {"recipe": json.dumps(recipe), "format": 1}
    assert bg.predict(fit, ["足球比赛", "http://example.com"])["a"].tolist() == pytest.approx([2 / 3, 1 / 3])
