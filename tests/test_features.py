"""Lexical features, Brown clusters and the three feature models."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.special import entr
from support import CPU, brief_fit, corpus_of, new_encoder, new_job, quick_fit

import ceta_nb as ceta
from ceta_nb.methods.lexical.cotype_rm import JointEmbedding, edge_loss, hinge
from ceta_nb.networks.encoders.features import Vocabulary
from ceta_nb.networks.lexicon import brown

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")


def features_of(corpus, paths, extra=False):
    vocabulary = Vocabulary([], paths, extra)
    ids, lengths = vocabulary.number(corpus, grow=True)
    features = [None, *vocabulary.ids]
    return [{features[i] for i in row} for row in np.split(ids, lengths.cumsum()[:-1])]


def test_the_example_of_table_4_yields_its_listed_features():
    words = ["Hussein", "was", "born", "in", "Amman"]
    corpus = corpus_of((" ".join(words), (0, 7), (20, 25), None))
    (found,) = features_of(corpus, {"born": "010011001"})
    assert {kind: {name for k, name in found if k == kind} for kind, _ in found} == {
        "brown": {"BROWN_010011001", "BROWN_01001100", "BROWN_0100"},
        "pos": {"VBD", "VBN", "IN"},
        "token": {"TKN_EM1_Hussein", "TKN_EM2_Amman"},
        "head": {"HEAD_EM1_HUSSEIN", "HEAD_EM2_AMMAN"},
        "order": {"EM1_BEFORE_EM2"},
        "distance": {"EM_DISTANCE_3"},
        "context": {"EM1_AFTER_was", "EM2_BEFORE_in"},
        "between": {"was", "born", "in"},
        "collocation": {"Hussein was", "was born", "born in", "in Amman"},
    }


def test_reversed_nested_and_part_word_entities():
    text = "Bank of Tolmouth in Upper-Varnland"
    rows = [
        (text, (26, 30, "place"), (0, 16, "firm"), None),
        (text, (0, 16, "firm"), (8, 16), None),
    ]
    turned, nested = ({name for _, name in row} for row in features_of(corpus_of(*rows), {}, True))
    assert {"EM2_BEFORE_EM1", "HEAD_EM2_BANK", "TKN_EM1_Varnland", "TYPE_EM1_PLACE"} <= turned
    assert {"EM_DISTANCE_0", "TKN_EM2_Tolmouth", "TYPE_EM2_NONE"} <= nested


def test_brown_merges_and_moves_equal_a_search_of_the_likelihood():
    counts = np.random.default_rng(0).poisson(3, (9, 9)).astype(float)
    bigrams = sparse.csr_array(counts)

    def score(classes):
        table = brown.class_table(bigrams, np.array(classes))
        return entr(table.sum(0)).sum() + entr(table.sum(1)).sum() - entr(table).sum()

    expected = [0, 1, 2, 3, 3, 3, 3, 3, 3]
    for word in range(3, 8):
        expected[word] = max(
            range(3), key=lambda c: score([*expected[:word], c, *expected[word + 1 :]])
        )
    assert brown.exchange(bigrams, 3, movable=8, passes=1).tolist() == expected

    classes, paths = np.arange(9), [""] * 8
    while len(alive := sorted(set(classes[:8]))) > 1:
        kept, gone = max(
            combinations(alive, 2), key=lambda p: score(np.where(classes == p[1], p[0], classes))
        )
        paths = [
            {kept: "0", gone: "1"}.get(c, "") + path
            for c, path in zip(classes, paths, strict=False)
        ]
        classes[classes == gone] = kept
    assert brown.paths_of_classes(counts) == paths


@pytest.mark.parametrize(
    "text",
    ["01\tborn\t7\n1\tin\t9\n", '"01";"born"\n;\n1,in,9,\n', "\ufeff01 born\r\n\r\n 1  in 9 \r\n"],
)
def test_brown_paths_come_from_a_file_and_are_saved_with_the_model(demo, tmp_path, text):
    (tmp_path / "paths").write_text(text, encoding="utf-8")
    brief_fit(demo.dev[:200], None, "logistic", brown_paths=tmp_path / "paths").save(tmp_path / "m")
    (tmp_path / "paths").unlink()
    assert ceta.load(tmp_path / "m").scorer.encoder.vocabulary.paths == {"born": "01", "in": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("born\t01\n", "line 1: expected a path"),
        ("0 a\n1 a\n", "line 2.*another"),
        ("0\t\t7\n", "line 1"),
        ("\n", "no Brown"),
    ],
)
def test_bad_brown_files(tmp_path, text, message):
    (tmp_path / "paths").write_text(text)
    with pytest.raises(ceta.CetaError, match=message):
        brown.read_paths(str(tmp_path / "paths"))


@pytest.fixture(scope="module")
def separable():
    verbs = {"left": "left", "runs": "runs", "sees": "NA"}
    names = [f"An{letter}a" for letter in "bcdefghijk"]
    rows = [
        (f"{n} {verb} Tolmouth", (0, 4), (10, 18), verbs[verb]) for n in names for verb in verbs
    ]
    return replace(corpus := corpus_of(*rows), labels=(*corpus.labels, "absent"))


@pytest.mark.parametrize("method", ["logistic", "rehession", "cotype-rm"])
def test_feature_models_fit_separable_rows_and_name_the_telling_feature(separable, method):
    longer = {"rehession": {"epochs": 40}, "cotype-rm": {"epochs": 20, "match_share": False}}
    model = brief_fit(separable, None, method, **longer.get(method, {}))
    assert list(model.predict(separable).prediction) == list(separable.label_names())
    top = model.top_features(3)
    assert list(top.label.unique()) == ["NA", "left", "runs"]
    assert top.query("label == 'runs'").feature.str.contains("runs").any()


def test_logistic_margins_are_liblinears(separable):
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    model = brief_fit(separable, None, "logistic", cost=0.5)
    rows = features_of(separable, model.scorer.encoder.vocabulary.paths, extra=True)
    x = DictVectorizer(sparse=False).fit_transform(
        [dict.fromkeys(map(str, row), 1) for row in rows]
    )
    solver = LogisticRegression(C=0.5, solver="liblinear", fit_intercept=False, tol=0.01)
    each = np.stack(
        [solver.fit(x, separable.label_ids == k).predict_proba(x)[:, 1] for k in range(3)], 1
    )
    assert np.allclose(
        model.predict_proba(separable).iloc[:, :3], each / each.sum(1, keepdims=True), atol=1e-4
    )


def test_rehession_starts_at_log_k_and_ignores_the_order_of_features(separable):
    model = quick_fit(separable, method="rehession")
    assert model.history.loss[0] == pytest.approx(math.log(4))
    encoder = model.scorer.encoder
    batch = encoder.prepare(separable, CPU).batch(np.arange(3))
    assert torch.allclose(
        encoder(batch), encoder(replace(batch, tokens=batch.tokens.flip(1))), atol=1e-6
    )


def test_feature_dropout_removes_whole_features_but_never_all(separable):
    encoder = new_encoder(separable, "features", input_dropout=0.999999, dropout=0).train()
    z = encoder(encoder.prepare(separable, CPU).batch(np.arange(30)))
    assert (z[:, None] == encoder.vectors.weight[1:]).all(-1).any(1).all()


def test_cotypes_losses():
    scores, sets = torch.tensor([[1.5, 0.5, -9], [1.5, 0.7, -9]]), torch.tensor([[1, 0, 1]] * 2) > 0
    assert hinge(scores, sets).tolist() == pytest.approx([0, 0.2])
    u, v = torch.randn(2, 4, 5, generator=torch.Generator().manual_seed(0))
    products = torch.cat([(u[0] @ v[0])[None], -v[1:] @ u[0], -u[1:] @ v[0]])
    assert torch.isclose(edge_loss(u[None], v[None]), -products.sigmoid().log().sum())


def test_cotype_draws_only_real_edges(demo):
    objective = JointEmbedding(*new_job(demo.train[:200], "cotype-rm", "features", round_steps=900))
    samples = np.concatenate(objective.batches(100, np.random.default_rng(0)))
    of_row = [set(ids) for ids in np.split(objective.ids, objective.lengths.cumsum()[:-1])]
    assert samples.shape == (300, 17) and all(f in of_row[m] for m, f in samples[:, [1, 5]])
    for label, feature in samples[:, [9, 13]]:
        assert any(feature in of_row[row] for row in np.flatnonzero(objective.sets.table[:, label]))


def test_cotype_predicts_by_angle_and_its_threshold_only_adds_negatives(demo):
    rows = demo.dev[:600]
    model, shy = (brief_fit(rows, None, "cotype-rm", none_threshold=t) for t in (0, 0.7))
    before, after = model.predict(rows).prediction, shy.predict(rows).prediction
    assert set(after[before != after]) == {"NA"}
    assert (before == "NA").mean() == pytest.approx((rows.label_ids == 0).mean(), abs=0.02)
    model.scorer.encoder.vectors.weight.data *= 4
    model.scorer.classifiers.weights[0].data *= 2.0 ** torch.arange(len(model.labels))
    assert model.predict(rows).prediction.equals(before)
    with pytest.raises(ceta.CetaError, match="only cosines"):
        model.adapt(rows, "ba-set")


def test_other_models_have_no_top_features(demo_model):
    with pytest.raises(ceta.CetaError, match="linear in lexical features"):
        demo_model.top_features()
