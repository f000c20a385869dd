"""A language model as an annotator, against a mock on loopback."""

import json
import logging
import pickle
import shutil
import socket
import sys
import threading
import traceback
from itertools import product
from pathlib import Path

import pytest
from endpoint import TOKENS, Mock, completion, failure, filled, honest
from support import command

import ceta_nb as ceta
from ceta_nb.errors import Halted
from ceta_nb.scorers.language import asking, endpoint

pytestmark = [
    pytest.mark.usefixtures("own_answers"),
    pytest.mark.filterwarnings("error::ceta_nb.CetaWarning", "ignore:.*lone surrogate"),
]

FOUNDED = {"head_type": "person", "tail_type": "organization"}
RELATIONS = {"founded": FOUNDED | {"description": "{head} founded {tail}."}}
TEXT, FACT = "Ilse Varn founded Norvane.", ("Ilse Varn", "founded", "Norvane")
NAMES = {"Ilse Varn": "person", "Norvane": "organization"}
KEY = "sk-very/secret-0123456789"
WORDS = ["".join(each) for each in product("BDFGKLMPRT", "aeiou", ["lk", "rn", "st"])]
FACTS = [(f"{word}o {word}berg", "founded", f"{word}ex") for word in WORDS]
TEXTS = [f"{' '.join(fact)}." for fact in FACTS]


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT", 0.001)
    monkeypatch.delenv("CETA_API_KEY", raising=False)
    with Mock() as server:
        yield server


def llm_at(server, relations=RELATIONS, **options):
    return ceta.language_model(relations, **{"url": server.url, "model": "m"} | options)


def facts_of(table):
    return sorted(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


def test_one_request_with_a_schema_gives_a_passage_its_entities_and_facts(mock):
    text = f"It rained.\n{TEXT}"
    triples = (llm := llm_at(mock)).extract(text)
    assert facts_of(triples) == [FACT] and llm.spent == TOKENS
    row, [request] = triples.iloc[0], mock.requests
    assert (text[row.head_start : row.head_end], row.tail_type, row.line) == (
        "Ilse Varn", "organization", 2,
    )  # fmt: skip
    parts = request["response_format"]["json_schema"]["schema"]["properties"]
    assert parts["facts"]["items"]["properties"]["relation"]["enum"] == ["founded"]
    assert parts["entities"]["items"]["properties"]["type"]["enum"] == ["organization", "person"]


def test_only_what_is_in_the_text_and_was_asked_for_is_believed(mock):
    entities = NAMES | {"Tessoly": "organization", "Bergen": "city", "Nor": "organization"}
    wrong = [("Ilse Varn", "founded", name) for name in ("Tessoly", "Bergen", "Nor", "Ilse Varn")]
    wrong += [FACT[::-1], ("Ilse Varn", "owns", "Norvane")]
    reply = filled(entities, [*wrong, ("ILSE  VARN", "Founded", "norvane")])
    reply["facts"] += [{"head": ["Ilse Varn"]}]
    mock.usual = completion(reply)
    llm = llm_at(mock)
    assert facts_of(llm.extract("Ilse Varn began Norvane in Bergen.")) == [FACT]
    assert llm.dropped == 3 + 7


def test_example_names_explain_a_type_and_the_reply_still_gives_the_names(mock):
    llm = llm_at(mock, {"founded": RELATIONS["founded"] | {"tail_examples": ["Tessoly", "Orm"]}})
    assert facts_of(llm.extract(TEXT)) == [FACT]
    assert "organization are like these: Tessoly; Orm" in mock.requests[0]["messages"][0]["content"]


def test_a_capitalised_name_is_not_a_common_word_but_a_common_word_may_open_a_sentence(mock):
    entities = {"US": "location", "aspirin": "misc"}
    mock.usual = completion(filled(entities, [("aspirin", "sold_in", "US")]))
    llm = llm_at(mock, {"sold_in": "{head} is sold in {tail}."})
    text = "Aspirin helps us, and it sells well in the US."
    row = llm.extract(text).iloc[0]
    assert (row.head_start, row.tail_start) == (0, text.index("US"))


@pytest.mark.parametrize(
    "text", ["Ilse\nVarn began Norvane.", "😀 \ud800 Ilse\u00a0Varn began Norvane’s rise."]
)
def test_offsets_hold_in_awkward_text(mock, text):
    mock.usual = completion(filled(NAMES, [FACT]))
    row = llm_at(mock).extract(text).iloc[0]
    assert text[row.head_start : row.head_end].split() == ["Ilse", "Varn"]
    assert len(mock.requests) == 1


def test_a_long_crowded_document_costs_just_the_requests_that_were_counted(mock):
    """With 60 mentions in 900 characters, its pairs come in other passages than were read."""
    llm, text = llm_at(mock), " ".join(TEXTS)
    estimate = llm.estimate(text)
    assert not mock.requests
    assert facts_of(llm.extract(text)) == sorted(FACTS)
    assert 1 < estimate.requests == len(mock.requests) == len(set(mock.passages))


def test_it_judges_pairs_that_others_have_marked(mock):
    rows = ceta.label_distantly(TEXT, [FACT], tagger=False, context="sentence")
    assert list(llm_at(mock).predict(rows).prediction) == ["founded", "NA"]
    triples = llm_at(mock).extract(TEXT, entities={"Varn": "person", "Norvane": "organization"})
    assert facts_of(triples) == [("Varn", "founded", "Norvane")]


GOOD = json.dumps(filled(NAMES, [FACT]))


@pytest.mark.parametrize("form", ["```json\n%s\n```", "<think>{hm}</think> Here: %s Done."])
@pytest.mark.long
def test_json_is_found_in_a_chatty_reply(mock, form):
    mock.usual = completion(form % GOOD)
    assert facts_of(llm_at(mock).extract(TEXT)) == [FACT]


FAULTS = [
    (completion(None, refusal="I cannot help."), "refused"),
    (completion("", "content_filter"), "refused"),
    (failure(400, "Filtered.", code="content_filter"), "refused"),
    (completion(GOOD[:30], "length"), "cut off"),
    (completion(None, "length"), "cut off"),
    (completion("Sorry, no."), "malformed"),
    (completion(GOOD[:-3]), "malformed"),
    (completion({"entities": 3, "facts": []}), "malformed"),
    (completion('{"entities": ' + "[" * 100_000), "malformed"),
]


@pytest.mark.parametrize(("response", "fault"), FAULTS, ids=range(len(FAULTS)))
def test_a_bad_reply_loses_one_passage_says_so_and_is_paid_for_once(mock, response, fault):
    mock.script = [honest, response]
    for _ in range(2):
        with pytest.warns(ceta.CetaWarning, match=f"1 {fault}"):
            assert facts_of(llm_at(mock, parallel=1).extract(TEXTS[:3])) == [FACTS[0], FACTS[2]]
    assert len(mock.requests) == 3


def test_a_cut_off_reply_gives_what_it_finished_and_is_asked_again_with_more_room(mock):
    mock.script = [completion(GOOD[:-2] + ', {"head": "Il', "length")]
    with pytest.warns(ceta.CetaWarning, match="reply_tokens"):
        assert facts_of(llm_at(mock, reply_tokens=50).extract(TEXT)) == [FACT]
    llm_at(mock, reply_tokens=51).extract(TEXT)
    assert [request["max_tokens"] for request in mock.requests] == [50, 51]


@pytest.mark.parametrize(
    "response", [completion("Hello!"), failure(400, "It exceeds the available context size.")]
)
@pytest.mark.long
def test_a_useless_server_costs_five_requests_and_can_be_mended(mock, response):
    mock.usual = response
    with pytest.raises(Halted, match=r"is of use \(5 "):
        llm_at(mock).extract(TEXTS[:20])
    assert len(mock.requests) == asking.PATIENCE
    mock.usual = honest
    assert facts_of(llm_at(mock).extract(TEXTS[:6])) == sorted(FACTS[:6])


@pytest.mark.long
def test_passages_that_are_too_long_do_not_stop_a_second_run(mock):
    mock.script, mock.usual = [honest], failure(400, code="context_length_exceeded")
    for _ in range(2):
        with pytest.warns(ceta.CetaWarning, match="6 too long.*One begins: Ba"):
            assert facts_of(llm_at(mock).extract(TEXTS[:7])) == [FACTS[0]]


def test_a_stopped_run_goes_on_and_nothing_is_paid_twice(mock):
    mock.script = [*[honest] * 4, failure(402, "Pay up.")]
    with pytest.raises(Halted, match=r"402.*Pay up"):
        llm_at(mock, parallel=1).extract(TEXTS[:7])
    again = llm_at(mock, key=KEY, budget=50_000)
    assert again.estimate(TEXTS[:7]).requests == 3
    assert facts_of(again.extract(iter(TEXTS[:7] * 2))) == sorted(FACTS[:7] * 2)
    assert again.spent == 3 * TOKENS
    assert len(llm_at(mock, budget=0).extract(TEXTS[:7])) == 7


def test_answers_belong_to_one_address_model_and_question(mock):
    first = llm_at(mock)
    first.extract(TEXT)
    others = [{"model": "n"}, {"url": f"{mock.url}2"}, {"relations": {"a": "{head} met {tail}."}}]
    for llm in (llm_at(mock, **other) for other in others):
        assert llm.estimate(TEXT).requests == 1 and llm.settings != first.settings
        assert llm.digest != first.digest
    same = llm_at(mock, url=f"{mock.url}/chat/completions/", key=KEY, budget=7)
    assert same.estimate(TEXT).requests == 0 and same.settings == first.settings


def test_answers_are_kept_where_the_user_says(mock, tmp_path):
    llm_at(mock, keep=False).extract(TEXT)
    assert len(mock.requests) == 1 and not [*tmp_path.iterdir()]
    llm_at(mock, keep=tmp_path / "mine").extract(TEXT)
    [file] = tmp_path.rglob("*.*")
    assert file.parent.name == "mine" and b"orvane" not in file.read_bytes()


def test_too_small_a_budget_is_refused_before_anything_is_sent(mock):
    with pytest.raises(Halted, match="Nothing was sent"):
        llm_at(mock, budget=10_000).extract(TEXTS)
    assert not mock.requests
    needs = llm_at(mock).estimate(TEXTS[:9]).needs
    assert len(llm_at(mock, budget=needs).extract(TEXTS[:9])) == 9


@pytest.mark.parametrize("tokens", [4000, None])
def test_the_budget_holds_when_replies_cost_more_than_expected_or_do_not_say(mock, tokens):
    mock.usual = completion(GOOD, tokens=tokens)
    with pytest.raises(Halted, match="tokens are spent"):
        (llm := llm_at(mock, budget=30_000)).extract(TEXTS[:20])
    assert 20_000 < llm.spent <= 30_000 and 4000 * len(mock.requests) <= llm.spent


def test_requests_run_side_by_side(mock):
    together = threading.Barrier(3, timeout=20)

    def when_three_wait(request):
        together.wait()
        return honest(request)

    mock.script, mock.usual = [honest], when_three_wait
    assert len(llm_at(mock, parallel=3).extract(TEXTS[:7])) == 7


def test_a_rate_limit_is_waited_out_as_told_or_for_twice_as_long_each_time(mock, monkeypatch):
    waits, now = [], [0.0]

    class Clock(threading.Event):
        def wait(self, seconds):
            waits.append(seconds)
            now[0] += seconds

        @staticmethod
        def monotonic():
            return now[0]

    monkeypatch.setattr(endpoint, "FIRST_WAIT", 1)
    monkeypatch.setattr(endpoint, "time", Clock)
    monkeypatch.setattr(asking, "Event", Clock)
    mock.script = [failure(429, headers={"Retry-After": 20}), failure(429), failure(503)]
    assert facts_of((llm := llm_at(mock)).extract(TEXT)) == [FACT]
    assert waits == [0, 20, 2, 4] and llm.spent == TOKENS


@pytest.mark.parametrize(
    ("response", "tries", "said"),
    [
        (failure(429, "Slow down."), 9, "Slow down"),
        (failure(429, code="insufficient_quota"), 1, "quota"),
        (failure(429, headers={"Retry-After": 86400}), 1, "retry after 86400"),
        (failure(500, "Oops."), 3, "Oops"),
        ((200, "<html>Sign in</html>", {}), 3, "no completion.*Sign in"),
        ((200, {"choices": []}, {}), 3, "no completion"),
        (failure(404), 1, "/v1"),
        ((200, "{", {"content-length": 99}), 3, "cannot be reached"),
    ],
)
@pytest.mark.long
def test_a_lasting_failure_stops_the_run(mock, response, tries, said):
    mock.usual = response
    with pytest.raises(Halted, match=said):
        llm_at(mock).extract(TEXTS[:5])
    assert len(mock.requests) == tries


def test_a_server_that_is_down_is_named(mock):
    with socket.socket() as deaf, pytest.raises(Halted, match="/v1 cannot be reached"):
        deaf.bind(("127.0.0.1", 0))
        llm_at(mock, url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1").extract(TEXT)


@pytest.mark.long
def test_a_slow_reply_is_not_asked_for_again(mock, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT", 0.2)
    mock.usual = lambda request: (over.wait(20), honest(request))[1]
    mock.handle_error, over = lambda *details: None, threading.Event()
    with pytest.raises(Halted, match="no reply in"):
        llm_at(mock).extract(TEXT)
    over.set()
    assert len(mock.requests) <= 1


def test_options_that_a_server_rejects_are_weakened_once(mock):
    complaints = ["Use max_completion_tokens", "temperature", "json_schema", "response_format"]
    mock.script = [failure(400, complaint) for complaint in complaints]
    assert len(llm_at(mock, reply_tokens=99, key="x").extract(TEXTS[:2])) == 2
    assert mock.requests[3]["response_format"] == {"type": "json_object"}
    for request in mock.requests[4:]:
        assert set(request) == {"model", "messages", "max_completion_tokens"}
    assert len(mock.requests) == 6 and mock.requests[5]["max_completion_tokens"] == 99


def test_the_environment_sends_nothing_elsewhere_and_adds_no_secret(mock, monkeypatch):
    with Mock() as other:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "theirs")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: theirs\nAuthorization: theirs")
        for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        llm_at(mock).extract(TEXT)
        monkeypatch.setenv("CETA_API_KEY", f"{KEY}\n")
        llm_at(mock).extract(TEXTS[0])
    assert [each.get("authorization") for each in mock.headers] == [None, f"Bearer {KEY}"]
    assert "theirs" not in repr(mock.headers) and not other.requests


def test_a_redirect_is_not_followed(mock):
    with Mock() as other, pytest.raises(Halted, match="redirects"):
        mock.usual = failure(307, headers={"Location": f"{other.url}/chat/completions"})
        llm_at(mock, key=KEY).extract(TEXT)
    assert not other.requests


@pytest.mark.parametrize("status", [401, 400, 500])
def test_the_key_is_in_no_error_or_log(mock, status, caplog):
    caplog.set_level(logging.DEBUG)
    mock.usual = failure(status, f"Bad key {KEY}")
    with pytest.raises(Halted) as caught:
        llm_at(mock, key=KEY).extract(TEXT)
    assert caught.value.__context__ is None and caplog.text
    assert "secret" not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_a_saved_model_has_no_key_or_address_and_sends_nothing(mock, tmp_path):
    mock.usual = completion(filled(NAMES | {KEY: "person"}, [FACT]))
    (llm := llm_at(mock, key=KEY)).extract(TEXT)
    llm.save(tmp_path / "model")
    shown = repr(llm) + llm._repr_html_() + repr(vars(llm.scorer.asker.endpoint))
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*"))
    assert "secret" not in shown and b"secret" not in saved and b"127.0.0.1" not in saved
    with pytest.raises(ceta.CetaError, match="pickled"):
        pickle.dumps(llm.scorer.asker.endpoint)
    state = tmp_path / "model/scorer/scorer.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"url": mock.url, "model": "m"}))
    loaded = ceta.load(tmp_path / "model")
    with pytest.raises(Halted, match="Name the endpoint yourself"):
        loaded.extract(TEXTS[0])
    with pytest.raises(Halted, match="Name the endpoint yourself"):
        loaded.predict(ceta.label_distantly(TEXT, [FACT], tagger=False, context="sentence"))
    assert len(mock.requests) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"url": None}, {"url": ""}, {"url": "{host}/v1"}, {"url": "ftp://{host}"},
        {"url": "http://me:secret@{host}/v1"}, {"url": "http://{host}/v1?key=secret"},
        {"url": "http://{host}x/v1"}, {"key": "secret\nkey"}, {"key": "sécret-secret"},
        {"key": b"secret"}, {"model": " "}, {"budget": -1}, {"budget": None}, {"parallel": 0},
        {"reply_tokens": 0}, {"keep": 3},
    ],
    ids=str,
)  # fmt: skip
def test_a_bad_argument_is_refused_by_name_and_no_secret_is_repeated(mock, options):
    [(name, value)] = options.items()
    if isinstance(value, str):
        value = value.format(host=f"127.0.0.1:{mock.server_port}")
    with pytest.raises(ceta.CetaError, match=name) as caught:
        llm_at(mock, **{name: value})
    assert "secret" not in str(caught.value)


def test_the_missing_client_is_named(mock, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(ceta.CetaError, match=r"ceta_nb\[llm\]"):
        llm_at(mock)


def test_a_saved_language_model_still_opens(tmp_path):
    """The archive holds one in format 3. Never rewrite it."""
    shutil.unpack_archive(Path(__file__).parent / "saved/language-3.zip", tmp_path)
    model = ceta.load(tmp_path)
    assert model.labels == ("NA", "founded")
    with pytest.raises(Halted, match="Name the endpoint yourself"):
        model.extract(TEXT)


def test_a_graph_grows_only_through_an_endpoint_that_the_user_names(mock, tmp_path, capsys):
    folder = tmp_path / "graph"
    ceta.build(TEXTS[:2], annotator=llm_at(mock, key=KEY), folder=folder).close()
    assert f"Sending 2 passages to {mock.url}" in capsys.readouterr().out
    with ceta.open_graph(folder) as graph:
        assert facts_of(graph.facts) == sorted(FACTS[:2])
        with pytest.raises(Halted, match="Name the endpoint yourself"):
            graph.add(TEXTS[2:4])
    assert len(mock.requests) == 2
    with ceta.build(TEXTS[:3], annotator=llm_at(mock), folder=folder) as graph:
        assert facts_of(graph.facts) == sorted(FACTS[:3]) and len(mock.requests) == 3
    saved = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"secret" not in saved and b"127.0.0.1" not in saved


@pytest.mark.long
def test_a_build_that_is_stopped_skips_no_document_and_goes_on(mock, tmp_path):
    options = {"folder": tmp_path / "graph", "progress": False}
    with pytest.raises(Halted, match="Nothing was sent"):
        ceta.build(TEXTS[:30], annotator=llm_at(mock, budget=9000), **options)
    mock.script = [honest, failure(402)]
    with pytest.raises(Halted, match="402"):
        ceta.build(TEXTS[:3], annotator=llm_at(mock, parallel=1), **options)
    with ceta.build(TEXTS[:3], annotator=llm_at(mock), **options) as graph:
        assert facts_of(graph.facts) == sorted(FACTS[:3]) and len(mock.requests) == 4


def test_the_command_builds_with_a_language_model(mock, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CETA_API_KEY", KEY)
    (tmp_path / "a.txt").write_text(TEXT)
    (tmp_path / "r.csv").write_text("relation,description\nfounded,{head} founded {tail}.\n")
    start, named = ["build", "a.txt", "-o", "graph"], ["--llm-url", mock.url, "--llm-model", "m"]
    for flags in (named, ["--relations", "r.csv", *named[2:]], ["--llm-budget", 5]):
        code, printed = command(capsys, *start, *flags)
        assert code == 2 and "--llm-url, --llm-model and --relations" in printed
    start += ["--relations", "r.csv", *named]
    assert "Nothing was sent" in command(capsys, *start, "--llm-budget", 10)[1]
    code, printed = command(capsys, *start)
    assert code == 0 and "holds 1 facts" in printed and f"used {TOKENS} tokens" in printed
    assert [each["authorization"] for each in mock.headers] == [f"Bearer {KEY}"]
