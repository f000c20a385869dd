"""The annotated formats, as their tools write them. All sentences here are invented."""

import bz2
import gzip
import json
import shutil
import zipfile

import pandas as pd
import pytest
from support import command

import ceta_nb as ceta
from ceta_nb.data.formats.annotated import bioc_files
from ceta_nb.data.formats.annotated.passages import MAX_MARKS
from ceta_nb.data.formats.streams import MAX_LINE

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")

TEXT = "Ilse Varn runs Oakmere in Tolmouth."
WORDS = ["Ilse", "Varn", "runs", "Oakmere", "."]
RUNS = ("Ilse Varn", 0, 9, "runs", "Oakmere", 15, 22)
ANN = "T1\tPerson 0 9\tIlse Varn\nT2\tFirm 15 22\tOakmere\nR1\truns Arg1:T1 Arg2:T2\t\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / "rows"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ceta.read(path, **options)

    return read


def positives(corpus):
    frame = corpus.to_frame()
    columns = ["head", "head_start", "head_end", "label", "tail", "tail_start", "tail_end"]
    return list(frame[frame.label != corpus.negative][columns].itertuples(index=False, name=None))


def triples(corpus):
    return [(head, label, tail) for head, _, _, label, tail, _, _ in positives(corpus)]


# brat


def pair(folder, name="a", ann=ANN, text=TEXT):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.txt").write_bytes(text.encode())
    (folder / f"{name}.ann").write_bytes(ann.encode())
    return folder


def test_brat_from_a_folder_or_either_file(tmp_path):
    notes = "A1\tNegated T1\n#1\tAnnotatorNotes T1\tsure?\nN1\tReference T2 Wiki:7\tOakmere\n"
    pair(tmp_path, ann=ANN + notes + "T3\tTown 26 34\tTolmouth\n")
    pair(tmp_path, "untouched", ann="")
    pair(tmp_path / ".ipynb_checkpoints")
    (tmp_path / "._a.ann").write_bytes(b"\0\5\xff")
    (tmp_path / "annotation.conf").write_text("[entities]\nPerson\n")
    for source in (tmp_path, tmp_path / "a.ann", tmp_path / "a.txt"):
        corpus = ceta.read(source)
        assert positives(corpus) == [RUNS] and len(corpus) == 6
        assert corpus.where(0).endswith("a.ann, line 3") and set(corpus.extra.document) == {"a"}


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Hi\r\n\r\n", 6),
        ("Hi\r\n\r\n", 4),
        ("Hi\n\n", 6),
        ("\ufeffHi ", 4),
        ("\ufeffHi ", 3),
        ("🎉 ", 2),
        ("🎉 ", 3),
        ("Zoe\u0308 Rene\u0301 ", 9),
    ],
)
def test_brat_offsets_whatever_happened_to_the_text(tmp_path, text, start):
    ann = ANN.replace("0 9", f"{start} {start + 9}").replace("15 22", f"{start + 15} {start + 22}")
    corpus = ceta.read(pair(tmp_path, ann=ann.replace("\n", "\r\n"), text=text + TEXT))
    assert triples(corpus) == [("Ilse Varn", "runs", "Oakmere")]


def test_brat_pieces_symmetric_relations_events_and_argument_order(tmp_path):
    ann = (
        "T1\tPerson 0 4;5 9\tIlse Varn\nT2\tFirm 15 22\tOakmere\nT3\tRun 10 14\truns\n"
        "R1\truns Arg2:T2 Arg1:T1\n*\tAlias T1 T2\nE1\tRun:T3 Agent:T1\nR2\tat Of:E1 In:T2\n"
    )
    with pytest.warns(ceta.CetaWarning, match="line 6: events are not read"):
        assert triples(ceta.read(pair(tmp_path, ann=ann))) == [
            ("Ilse Varn", "runs", "Oakmere"),
            ("Ilse Varn", "Alias", "Oakmere"),
            ("Oakmere", "Alias", "Ilse Varn"),
            ("runs", "at", "Oakmere"),
        ]


@pytest.mark.parametrize(
    ("ann", "message"),
    [
        (ANN + "R2\truns Arg1:T1\n", "a.ann, line 4: .* is not a line of brat"),
        (ANN.replace("15 22", "16 23"), "line 3: the offsets of 'Oakmere' point at 'akmere'"),
        (ANN.replace("Arg2:T2", "Arg2:T9"), "line 3: a relation names 'T9'"),
        (ANN + "T2\tTown 26 34\tTolmouth\n", "two mentions have the id 'T2'"),
        ("T1\tX 0 4\tIlse\n" * (MAX_MARKS + 1), "the limit is 20,000"),
        ("*\tAlias " + "T1 " * 400, "the limit is 100,000"),
    ],
    ids=range(6),
)
def test_brat_mistakes_name_their_line(tmp_path, ann, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.read(pair(tmp_path, ann=ann))


def test_a_brat_document_with_a_bad_line_or_no_text_is_skipped_whole(tmp_path):
    pair(pair(tmp_path), "b", ann=ANN.replace(" Arg2:T2", ""), text=f"{TEXT} Again.")
    (tmp_path / "c.ann").write_text(ANN)
    pair(tmp_path, "d", text="x" * (MAX_LINE + 1))
    with pytest.warns(ceta.CetaWarning, match=r"(?s)3 of 4 records.*c\.txt, is not beside.*longer"):
        assert ceta.read(tmp_path, skip_bad=True).texts == [TEXT]


def test_a_long_text_is_cut_where_no_relation_crosses(tmp_path):
    lines = []
    for n in range(200):
        at = n * (len(TEXT) + 1)
        lines += [f"T{n}a\tP {at} {at + 9}\tIlse Varn", f"T{n}b\tF {at + 15} {at + 22}\tOakmere"]
    pair(tmp_path, ann="\n".join([*lines, "R1\truns Arg1:T3a Arg2:T4b"]), text=f"{TEXT}\n" * 200)
    with pytest.warns(ceta.CetaWarning, match="was cut into sentences"):
        corpus = ceta.read(tmp_path)
    assert positives(corpus) == [("Ilse Varn", 0, 9, "runs", "Oakmere", 51, 58)]
    assert sorted(corpus.texts) == [f"{TEXT}\n", f"{TEXT}\n" * 2]
    assert len(ceta.read(tmp_path, negative=None).mentions) == 400


def test_commands_tell_a_brat_folder_from_a_folder_of_splits(tmp_path, capsys):
    one = pair(pair(tmp_path / "one", "train_1"), "train_2", text=f"{TEXT} Again.")
    folders = pair(pair(tmp_path / "folders" / "train").parent / "Test").parent
    files = pair(pair(tmp_path / "files", "train"), "test")
    for source in (one, one / "train_1.ann", one / "train_1.txt"):
        code, printed = command(capsys, "inspect", source, "-o", tmp_path / "problems.csv")
        assert not code and f"{source.name}, row 0: 'Ilse Varn' [0, 9) runs 'Oakmere'" in printed
    for source in (folders, files):
        code, printed = command(capsys, "inspect", source)
        assert not code and "train, row 0" in printed and "test, row 0" in printed
        with pytest.raises(ceta.CetaError, match="load_dataset keeps them apart"):
            ceta.read(source)
    with pytest.raises(ceta.CetaError, match=r"one corpus, which ceta\.read opens"):
        ceta.load_dataset(folders / "train")


def test_brat_documents_that_are_named_by_their_splits_are_kept_apart(tmp_path, capsys):
    for name in ("train_1", "Train-2", "dev1", "test_1"):
        pair(tmp_path, name, text=f"{TEXT} {name}")
    data = ceta.load_dataset(tmp_path)
    found = [sorted(set(split.extra.document)) for split in (data.train, data.dev, data.test)]
    assert found == [["Train-2", "train_1"], ["dev1"], ["test_1"]]
    assert "test, row 0" in command(capsys, "inspect", tmp_path, "-o", tmp_path / "a.csv")[1]
    with pytest.raises(ceta.CetaError, match="load_dataset keeps them apart"):
        ceta.read(tmp_path)
    with pytest.raises(ceta.CetaError, match=r"notes\.ann does not say which split"):
        ceta.load_dataset(pair(tmp_path, "notes"))


def test_stray_split_words_make_no_data_set(tmp_path):
    for name in ("train_crash", "blood_test", "fire", "flood"):
        pair(tmp_path, name, text=f"{TEXT} {name}")
    assert len(ceta.read(tmp_path).texts) == 4


def test_brat_in_another_encoding(tmp_path):
    for suffix, content in {"txt": TEXT, "ann": ANN}.items():
        (tmp_path / f"a.{suffix}").write_text(content.replace("Varn", "Värn"), "cp1252")
    assert triples(ceta.read(tmp_path, encoding="cp1252")) == [("Ilse Värn", "runs", "Oakmere")]


# doccano, Label Studio, Prodigy and UBIAI


def doccano(text, *offsets, relations=((1, 2, "runs"),)):
    entities = [
        {"id": n, "label": "X", "start_offset": start, "end_offset": end}
        for n, (start, end) in enumerate(offsets, 1)
    ]
    arrows = [{"id": 5, "from_id": h, "to_id": t, "type": r} for h, t, r in relations]
    return {"id": 1, "text": text, "entities": entities, "relations": arrows, "Comments": []}


@pytest.mark.parametrize("shift", [5, 3], ids=["from the browser", "from a script"])
def test_doccano_counts_utf16_unless_only_characters_fit(read, shift):
    record = doccano(f"🌧🌧 {TEXT}", (shift, shift + 9), (shift + 15, shift + 22))
    corpus = read([doccano("Not yet annotated.", relations=[]), record])
    assert positives(corpus) == [("Ilse Varn", 3, 12, "runs", "Oakmere", 18, 25)]
    assert len(corpus) == 2 and corpus.extra["id"].tolist() == [1, 1]


def test_a_selected_space_is_dropped_and_a_cut_word_is_reported(read):
    assert positives(read([doccano(TEXT, (0, 10), (14, 22))])) == [RUNS]
    with pytest.warns(ceta.CetaWarning, match="line 1: a span cuts through a word"):
        read([doccano(TEXT, (0, 9), (15, 18))])


def test_unlisted_pairs_are_negative_beside_a_drawn_negative(read):
    record = doccano(TEXT, (0, 9), (15, 22), (26, 34), relations=[(1, 2, "runs"), (1, 3, "NA")])
    assert list(read([record]).label_names()) == ["runs"] + ["NA"] * 5
    assert len(read([record], negative=None)) == 2


def region(key, start, end, text=TEXT, **value):
    value = {"start": start, "end": end, "text": text[start:end], "labels": ["X"], **value}
    return {"id": key, "from_name": "label", "to_name": "txt", "type": "labels", "value": value}


def annotation(label="runs", direction="right", regions=None, **more):
    arrow = {"from_id": "a", "to_id": "b", "type": "relation", "direction": direction}
    regions = regions or [region("a", 0, 9), region("b", 15, 22)]
    return {"result": [{**arrow, "labels": [label] if label else []}, *regions], **more}


def studio(*annotations, **data):
    return {"id": 3, "annotations": annotations, "data": data or {"text": TEXT}, "predictions": []}


def test_label_studio_directions(read):
    reverse = (*RUNS[4:], "runs", *RUNS[:3])
    for direction, expected in {"right": [RUNS], "left": [reverse], "bi": [RUNS, reverse]}.items():
        content = json.dumps([studio(annotation(direction=direction))], indent=2)
        assert positives(read(content, negative="NA")) == expected


def test_label_studio_reads_only_what_people_submitted(read):
    guessed = {**studio(), "predictions": [annotation("guess")], "drafts": [annotation("draft")]}
    tasks = [guessed, studio(annotation("skip", was_cancelled=True)), studio(annotation())]
    with pytest.warns(ceta.CetaWarning, match="lines 1, 2: nobody has answered"):
        assert positives(read(tasks)) == [RUNS]
    new, old = annotation(updated_at="2031-02-01"), annotation("old", updated_at="2031-01-01")
    with pytest.warns(ceta.CetaWarning, match="only the latest"):
        assert positives(read([studio(new, old)])) == [RUNS]
    assert read([studio(new, {**old, "ground_truth": True})]).labels == ("None", "old")
    with pytest.warns(ceta.CetaWarning, match="a relation has no label"):
        assert read([studio(annotation(None))]).label_names()[0] is None


def test_label_studio_finds_its_text_and_its_regions(read):
    text = TEXT.replace("Ilse ", "Ilse\n")
    choice = {"id": "b", "type": "choices", "value": {"start": 15, "end": 22, "choices": ["sure"]}}
    whole = {"id": "c", "type": "choices", "value": {"choices": ["news"]}}
    regions = [region("a", 0, 9, "Ilse\\nVarn"), choice, region("b", 15, 22), choice, whole]
    regions[0]["value"]["text"] = "Ilse\\nVarn"
    corpus = read([studio(annotation(regions=regions), text="A title", note=TEXT[::-1], body=text)])
    assert corpus.texts == [text] and corpus.to_frame().tail_type[0] == "X"


def test_label_studio_exports_that_cannot_be_read_say_why(read):
    minimal = {
        "text": TEXT,
        "label": [region("a", 0, 9)["value"]],
        "annotation_id": 1,
        "lead_time": 2,
    }
    with pytest.raises(ceta.CetaError, match="JSON-MIN, which has no relations"):
        read([minimal])
    with pytest.raises(ceta.CetaError, match="not those of HTML"):
        read([studio(annotation(regions=[region("a", 0, 9, startOffset=2)]))])


def test_prodigy_answers_token_numbers_and_bare_words(read):
    tokens = [{"text": w, "start": TEXT.index(w), "end": TEXT.index(w) + len(w)} for w in WORDS[:4]]
    ilse = {"start": 0, "end": 9, "token_start": 0, "token_end": 1, "label": "PER"}
    task = {"text": TEXT, "tokens": tokens, "spans": [ilse], "meta": {"page": 4}, "_task_hash": 9}
    task["relations"] = [{"head": 1, "child": 3, "label": "runs"}]
    ignored = {"text": "Never mind.", "_view_id": "relations", "answer": "ignore"}
    rejected = {**task, "relations": [{"head": 3, "child": 1, "label": "no"}], "answer": "reject"}
    with pytest.warns(ceta.CetaWarning, match="lines 1, 2: the task was rejected or ignored"):
        corpus = read([ignored, rejected, {**task, "answer": "accept"}])
    assert positives(corpus) == [RUNS] and corpus.extra.to_dict("list") == {"page": [4, 4]}


def test_ubiai_names_entities_by_their_first_token(read):
    tokens = [
        {"text": "Oakmere", "start": 15, "end": 22, "token_start": 3, "token_end": 3},
        {"text": "Ilse Varn", "start": 0, "end": 9, "token_start": 0, "token_end": 1},
    ]
    relations = [{"child": 3, "head": 0, "relationLabel": "runs"}]
    content = json.dumps([{"document": TEXT, "tokens": tokens, "relations": relations}], indent=1)
    assert positives(read(content)) == [RUNS]


# Research formats


@pytest.mark.parametrize(
    "tags", ["B-P L-P O U-F O", "B-P E-P O S-F O", "B-P I-P O B-F O", "I-P I-P O I-F O"]
)
def test_conll04_with_tags(read, tags):
    relations = [{"head": 0, "tail": 1, "type": "runs"}]
    corpus = read(json.dumps([{"tokens": WORDS, "tags": tags.split(), "relations": relations}]))
    assert positives(corpus) == [RUNS] and corpus.types == ("F", "P")
    with pytest.raises(ceta.CetaError, match="4 tags for 5 tokens"):
        read([{"tokens": WORDS, "tags": tags.split()[1:], "relations": relations}])


def test_dygie_counts_tokens_through_the_document(read):
    record = {
        "doc_key": "d",
        "sentences": [["Rain", "."], WORDS],
        "ner": [[[0, 0, "Weather"]], [[2, 3, "Person"]]],
        "relations": [[[0, 0, 5, 5, "hits"]], [[2, 3, 5, 5, "runs", 3.5, 0.9]]],
    }
    with pytest.warns(ceta.CetaWarning, match="'hits' reaches out of its sentence"):
        corpus = read([record])
    assert positives(corpus) == [RUNS] and len(corpus.texts) == 1


def docred(**changes):
    sentences = [["Ilse", "Varn", "met", "Varn", "."], [], ["Later", "Ilse", "ran", "Oakmere"]]
    places = [[(0, 0, 2), (2, 1, 2)], [(2, 3, 4)], [(0, 3, 4)]]
    entities = [[{"sent_id": s, "pos": [a, b], "type": "X"} for s, a, b in e] for e in places]
    labels = [{"h": 0, "t": 1, "r": "runs", "evidence": [2]}, {"h": 0, "t": 1, "r": "owns"}]
    return {"title": "T", "sents": sentences, "vertexSet": entities, "labels": labels, **changes}


def test_docred_gives_one_row_a_relation_on_the_nearest_mentions(read):
    hub = docred(labels={"head": [0, 0], "tail": [1, 1], "relation_id": ["runs", "owns"]})
    for corpus in (read(json.dumps([docred()])), read([hub])):
        assert corpus.texts == ["Ilse Varn met Varn . Later Ilse ran Oakmere"]
        assert positives(corpus) == [
            ("Ilse", 27, 31, r, "Oakmere", 36, 43) for r in ("runs", "owns")
        ]
        assert corpus.link_names().tolist() == ["Ilse Varn", "Varn", "Ilse Varn", "Oakmere"]
        assert len(corpus) == 7 and ceta.inspect(corpus).problems.empty
    assert read([docred(labels=None)]).label_ids.tolist() == [-1] * 6


def test_two_entities_with_one_name_stay_two(read):
    entities = [[{"sent_id": 0, "pos": [at, at + 1]}] for at in (1, 3)]
    corpus = read([docred(vertexSet=entities)])
    assert corpus.link_names().tolist() == ["Varn", "Varn"] and len(set(corpus.links)) == 2


def test_a_pair_is_negative_only_if_no_copy_of_its_text_relates_it(read):
    spans = (0, 9), (15, 22)
    assert len(read([doccano(TEXT, *spans, relations=[]), doccano(TEXT, *spans)])) == 2
    assert len(read([docred(labels=[]), docred()])) == 7


def test_real_documents_give_every_relation_and_pair(real_data):
    path = real_data / "re-docred" / "dev_revised.json"
    documents, corpus = json.loads(path.read_text("utf-8")), ceta.read(path, strict=True)
    sizes = [len(document["vertexSet"]) for document in documents]
    assert (corpus.label_ids > 0).sum() == sum(len(document["labels"]) for document in documents)
    assert corpus.pair_ids.max() + 1 == sum(size * (size - 1) for size in sizes)
    assert len(set(corpus.entity_ids)) == sum(sizes)


@pytest.mark.parametrize(
    "triple",
    [
        {"object": "苏禾", "object_type": "人物"},
        {"object": {"@value": "苏禾", "inWork": "远帆"}, "object_type": {"@value": "人物"}},
    ],
)
def test_both_editions_of_duie(read, triple):
    triple |= {"predicate": "作者", "subject": "苏禾文集", "subject_type": "图书"}
    corpus = read(
        [{"text": "空", "spo_list": []}, {"text": "苏禾文集是苏禾写的", "spo_list": [triple]}]
    )
    assert positives(corpus) == [("苏禾文集", 0, 4, "作者", "苏禾", 5, 7)]
    assert corpus.types == ("人物", "图书") and len(corpus) == 2


def test_opennre_annotations_replace_the_distant_label(read):
    row = {"text": TEXT, "h": {"pos": [0, 9]}, "t": {"pos": [15, 22]}, "relation": "distant"}
    corpus = read([{**row, "anno_relation_list": listed} for listed in (["runs", "owns"], [])])
    assert list(corpus.label_names()) == ["runs", "owns", "NA"]


MASKED = ["@CHEMICAL$ slows @GENE$.", "@GENE$ and @CHEMICAL$ were assayed."]


@pytest.mark.parametrize(
    "content",
    [
        "index\tsentence\tlabel\n7.T1.T2\t{}\tCPR:4\n7.T1.T3\t{}\tfalse\n",
        "sentence,label\n{},CPR:4\n{},false\n",
        "a\t{}\tCPR:4\nb\t{}\tfalse\n",
        "{}\tCPR:4\r\n{}\tfalse\r\n",
        '"{}";CPR:4\n{};false\n',
    ],
)
def test_masks_point_from_the_chemical_to_the_gene(read, content):
    for options in ({}, {"format": "masked"}):
        corpus = read(content.format(*MASKED), **options)
        assert corpus.entity_names()[corpus.pairs].tolist() == [["@CHEMICAL$", "@GENE$"]] * 2
        assert corpus.labels == ("false", "CPR:4") and corpus.negative == "false"
        assert corpus.types == ("CHEMICAL", "GENE")


def test_other_masks(read):
    corpus = read("@DISEASE$ and @GENE$\t1\n@DRUG$ or @DRUG$\t0\na @CHEM-GENE$ complex\t0\n")
    assert corpus.mentions[corpus.pairs, 1].tolist() == [[14, 0], [0, 10], [2, 2]]
    assert corpus.negative == "0" and read("@A$ @B$,1.0\n@A$ @B$,0.0").labels == ("0", "1")
    assert read("@DRUG$ or @DRUG$\tDDI-false\n").negative == "DDI-false"
    for content, message in {
        "@GENE$ alone\t1": "needs two masks",
        "1\t@A$ @B$": "add a header",
    }.items():
        with pytest.raises(ceta.CetaError, match=message):
            read(content)


def test_deepke_rows_with_their_table_of_relations(tmp_path):
    (tmp_path / "train.csv").write_text(
        "sentence,relation,head,head_offset,tail,tail_offset\n苏禾写了远帆,作者,远帆,4,苏禾,0\n",
        "utf-8",
    )
    (tmp_path / "relation.csv").write_text(
        "head_type,tail_type,relation,index\nNone,None,None,0\n图书,人物,作者,1\n", "utf-8"
    )
    corpus = ceta.read(tmp_path / "train.csv", labels=tmp_path / "relation.csv")
    assert (len(corpus), corpus.labels, corpus.types) == (1, ("None", "作者"), ())
    assert ceta.load_dataset(tmp_path).train.labels == ("None", "作者")
    with pytest.raises(ceta.CetaError, match="is a label map with 2 labels"):
        ceta.read(tmp_path / "relation.csv")


# PubTator and BioC

TITLE, ABSTRACT = "Oakamide curbs tessin.", "Rats fed oakamide got skin and eye rash."
PUBTATOR = f"""55|t|{TITLE}
55|a|{ABSTRACT}
55\t0\t8\tOakamide\tChemical\tC1
55\t15\t21\ttessin\tGene\tG1
55\t32\t40\toakamide\tChemical\tC1
"""
CURBS = ("Oakamide", 0, 8, "curbs", "tessin", 15, 21)


def test_pubtator_relations_join_concepts(read):
    content = f"{PUBTATOR}55\tcurbs\tC1\tG1\tNovel\n"
    for saved in (
        content,
        content.replace("\n", "\t\r\n").replace(".\t", "."),
        gzip.compress(content.encode()),
    ):
        corpus = read(saved)
        assert positives(corpus) == [CURBS] and (len(corpus), len(corpus.mentions)) == (2, 3)
        assert corpus.texts == [f"{TITLE} {ABSTRACT}"] and corpus.extra["novel"][0] == "Novel"
    assert positives(read(f"{PUBTATOR}55\tcurbs\tChemical|MESH:C1\tGene|G1\n")) == [CURBS]


@pytest.mark.parametrize("both", ["D1|D2\tskin rash|eye rash", "D1,D2", "D1;D2"])
def test_a_composite_mention_belongs_to_each_concept(read, both):
    lines = f"55\t45\t62\tskin and eye rash\tDisease\t{both}\n55\t23\t27\tRats\tSpecies\t-1\n"
    corpus = read(f"{PUBTATOR}{lines}55\tCID\tC1\tD2\n")
    assert positives(corpus) == [("oakamide", 32, 40, "CID", "skin and eye rash", 45, 62)]
    assert len(corpus) == 5 * 4 and ceta.inspect(corpus).problems.empty


def test_variants_self_relations_and_absent_concepts(read):
    content = (
        PUBTATOR.replace("G1", "p|SUB|A|7|T") + "55\tcurbs\tC1\tp|SUB|A|7|T\n55\tbinds\tC1\tC1\n"
    )
    with pytest.warns(ceta.CetaWarning, match="line 8: left out 1 row. First: .* names 'D9'"):
        corpus = read(f"{content}55\tCID\tC1\tD9\n")
    assert positives(corpus) == [CURBS, ("Oakamide", 0, 8, "binds", "oakamide", 32, 40)]
    with pytest.raises(ceta.CetaError, match=r"line 6: .* of document '55'"):
        read(f"{PUBTATOR}56\tcurbs\tC1\tG1\n")


def xml_annotation(key, offset, text, kind, identifier):
    return (
        f'<annotation id="{key}"><infon key="type">{kind}</infon><infon key="MESH">{identifier}'
        f'</infon><location offset="{offset}" length="{len(text)}"/>'
        f"<text>{text}</text></annotation>"
    )


def bioc(relation, prologue='<!DOCTYPE collection SYSTEM "BioC.dtd">'):
    first = xml_annotation(0, 0, "Oakamide", "Chemical", "C1") + xml_annotation(
        1, 15, "tessin", "Gene", "G1"
    )
    second = xml_annotation(2, 32, "oakamide", "Chemical", "C1")
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n{prologue}\n<collection><source>s</source>'
        f"<document><id>55</id><passage><offset>0</offset><text>{TITLE}</text>{first}</passage>"
        f"<passage><offset>23</offset><sentence><offset>23</offset><text>{ABSTRACT}</text>{second}"
        f"</sentence></passage><relation>{relation}</relation></document></collection>"
    )


def infons(**values):
    return "".join(f'<infon key="{key}">{value}</infon>' for key, value in values.items())


@pytest.mark.parametrize(
    "relation",
    [
        infons(relation="curbs", Chemical="C1", Gene="G1"),
        infons(entity2="G1", entity1="C1", type="curbs"),
        infons(Gene1="C1", Gene2="G1", relation="curbs"),
        infons(role1="Chemical|MESH:C1", role2="Gene|G1", type="curbs")
        + '<node refid="0" role="0,1"/>',
    ],
)
def test_bioc_concepts_read_as_pubtator_does(read, relation):
    expected = read(f"{PUBTATOR}55\tcurbs\tC1\tG1\n").to_frame()
    pd.testing.assert_frame_equal(read(bioc(relation)).to_frame(), expected)


def test_bioc_nodes_join_the_entities_of_an_abstract_and_the_mentions_of_a_sentence(read):
    content = bioc(infons(type="curbs") + '<node refid="1" role="Arg2"/><node refid="2"/>')
    corpus = read(content)
    assert positives(corpus) == [CURBS] and (len(corpus), corpus.context) == (2, "document")
    corpus = read(content.replace("tessin.", "tessin,"))
    assert positives(corpus) == [("oakamide", 32, 40, *CURBS[3:])]
    assert (len(corpus), corpus.context, corpus.links) == (6, "sentence", None)
    with pytest.raises(ceta.CetaError, match="has 3 arguments"):
        read(bioc("".join(f'<node refid="{n}"/>' for n in range(3))))


def test_bioc_with_relations_of_both_forms_and_a_text_given_twice(read):
    nodes = infons(type="back") + '<node refid="1"/><node refid="2"/>'
    content = bioc(
        f"{infons(type='curbs', entity1='C1', entity2='G1')}</relation><relation>{nodes}"
    )
    corpus = read(content.replace("<sentence>", f"<text>{ABSTRACT}</text><sentence>"))
    assert positives(corpus) == [CURBS, (*CURBS[4:], "back", *CURBS[:3])]
    assert corpus.texts == [f"{TITLE} {ABSTRACT}"] and len(corpus.mentions) == 3


def test_bioc_json_in_each_wrapping(read):
    annotations = [
        {
            "infons": {"type": kind, "identifier": key},
            "text": name,
            "locations": [{"offset": at, "length": len(name)}],
        }
        for kind, key, name, at in (("Chemical", "C1", "Oakamide", 0), ("Gene", "G1", "tessin", 15))
    ]
    roles = {"role1": {"identifier": "C1"}, "role2": {"identifier": "G1"}, "type": "curbs"}
    passages = [{"offset": 0, "infons": {}, "text": TITLE, "annotations": annotations}]
    document = {"id": 55, "passages": passages, "relations": [{"infons": roles}]}
    large = {"documents": [document], "note": "x" * MAX_LINE}
    for value in (
        document,
        [document],
        {"PubTator3": [document]},
        [{"documents": [document]}],
        large,
    ):
        assert positives(read(json.dumps(value, indent=1))) == [CURBS]


def test_xml_cannot_expand_or_read_another_file(read, tmp_path):
    (tmp_path / "BioC.dtd").write_text('<!ENTITY label "curbs">')
    (tmp_path / "label.txt").write_text("curbs")
    relation = infons(entity1="C1", entity2="G1", type="&label;")
    for definition in (
        '<!ENTITY label "curbs">',
        f'<!ENTITY label SYSTEM "{tmp_path}/label.txt">',
        '<!ATTLIST infon a CDATA "b">',
    ):
        with pytest.raises(ceta.CetaError, match="DOCTYPE has definitions"):
            read(bioc(relation, f"<!DOCTYPE collection [{definition}]>"))
    with pytest.raises(ceta.CetaError, match="undefined entity &label;"):
        read(bioc(relation, f'<!DOCTYPE collection SYSTEM "{tmp_path}/BioC.dtd">'))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<collection>" + "<a>" * 100_000, "nested more than 50"),
        (bioc("")[:-20], "not well-formed XML: .*line 3"),
        ('<?xml version="1.0" encoding="none"?><collection>', "not well-formed XML"),
        ("<collection><document><!--" + "x" * 3_000_000, "larger than 2,000,000 bytes"),
        ('{"documents": [{"passages": ' + "[" * 100_000, "nested more than 50"),
        ('{"documents": [{"passages": []}], "x": "' + "x" * 3_000_000, "longer than 2,000,000"),
        ('{"documents": [{"passages": [', "is not JSON"),
    ],
    ids=range(7),
)
def test_bioc_limits(read, monkeypatch, content, message):
    monkeypatch.setattr(bioc_files, "MAX_DOCUMENT", 2_000_000)
    monkeypatch.setattr(bioc_files, "MAX_COLLECTION", 2_000_000)
    with pytest.raises(ceta.CetaError, match=message):
        read(content)


def test_abstracts_give_docs_and_a_document_corpus(tmp_path):
    alone = "56|t|Oakamide again.\n56\t0\t8\tOakamide\tChemical\tC1\n"
    (path := tmp_path / "a.txt").write_text(f"{PUBTATOR}55\tcurbs\tC1\tG1\n55\tNA\tG1\tC1\n{alone}")
    first, second = ceta.read_annotated(path)
    assert [entity[:3] for entity in first.entities] == [
        ("C1", "Oakamide", "Chemical"),
        ("G1", "tessin", "Gene"),
    ]
    assert [(t.head.entity.id, t.relation, t.tail.start) for t in first.triples] == [
        ("C1", "curbs", 15)
    ]
    assert [first.excerpt(*sentence) for sentence in first.sentences] == [TITLE, ABSTRACT]
    assert (second.source, len(second.mentions), second.triples) == ("56", 1, [])
    corpus = ceta.read(path)
    assert (corpus.context, corpus.documents) == ("document", ("55",))
    with pytest.raises(ceta.CetaError, match="no format that marks every entity"):
        ceta.read_annotated(corpus.to_frame())


# Links


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_links_survive_saving_and_a_users_own_link_column_stays_extra(read, tmp_path, suffix):
    corpus = read(f"{PUBTATOR}55\t45\t62\tskin and eye rash\t\tD1|D2\n55\tCID\tC1\tD2\n")
    corpus.save(path := tmp_path / f"saved{suffix}")
    again = ceta.read(path)
    assert again.links.tolist() == corpus.links.tolist() and (again.pairs == corpus.pairs).all()
    own = read("text,head,tail,head_link\nIlse runs Oakmere,Ilse,Oakmere,page 7\n")
    own.save(path)
    assert ceta.read(path).links is None and ceta.read(path).extra.head_link[0] == "page 7"


def test_splits_with_different_types_keep_their_links(tmp_path):
    (tmp_path / "CDR_TrainingSet.txt").write_text(f"{PUBTATOR}55\tcurbs\tC1\tG1\n")
    (tmp_path / "CDR_TestSet.txt").write_text(PUBTATOR.replace("Gene", "Agent") + "55\tx\tC1\tG1\n")
    data = ceta.load_dataset(tmp_path)
    assert data.train.types == ("Agent", "Chemical", "Gene")
    assert data.train.links.tolist() == data.test.links.tolist() == ["C1", "G1", "C1"]


# Other forms that the tools and converters give


def test_a_brat_mention_that_kept_its_line_break(tmp_path):
    pair(tmp_path, ann=ANN.replace("Ilse Varn", "Ilse\nVarn"), text=TEXT.replace(" ", "\n", 1))
    assert positives(ceta.read(tmp_path)) == [("Ilse\nVarn", *RUNS[1:])]
    pair(tmp_path, ann=ANN.replace("Ilse Varn", "Ilse\nOrr"), text=TEXT.replace(" ", "\n", 1))
    with pytest.raises(ceta.CetaError, match="line 2: 'Orr' is not a line"):
        ceta.read(tmp_path)


def test_an_archive_of_one_file_is_read_and_any_other_is_named(read, tmp_path):
    content = "text,head,tail,label\n" + f"{TEXT},Ilse Varn,Oakmere,runs\n"
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/admin.csv", content)
        archive.writestr("__MACOSX/export/._admin.csv", "\0")
    assert positives(ceta.read(path)) == positives(read(bz2.compress(content.encode()))) == [RUNS]
    with pytest.raises(ceta.CetaError, match="Cannot read"):
        read(path.read_bytes()[:48] + b"\xff" * 9 + path.read_bytes()[57:])
    for form in ("zip", "gztar"):
        with pytest.raises(ceta.CetaError, match=r"(?i)archive.*unpack"):
            ceta.read(shutil.make_archive(tmp_path / "all", form, pair(tmp_path / "brat")))


def test_label_studio_without_names_with_only_an_address_or_as_csv(read):
    result = [
        {"id": "a", "value": {"start": 0, "end": 9}},
        {"id": "b", "value": {"start": 15, "end": 22}},
        {"type": "relation", "from_id": "a", "to_id": "b", "labels": ["runs"]},
    ]
    task = {"data": {"link": "x" * 99, "body": TEXT}, "annotations": [{"result": result}]}
    assert positives(read([task])) == [RUNS]
    with pytest.raises(ceta.CetaError, match="only the address of its text"):
        read([{**task, "data": {"text": "/data/upload/1/5f1c2a9e-report.txt"}}])
    with pytest.raises(ceta.CetaError, match="CSV or JSON-MIN, which has no relations"):
        read(f'annotation_id,label,lead_time,text\n1,"[{{""start"": 0}}]",2.5,{TEXT}\n')


def test_conll04_with_lists_for_entities_and_relations(read):
    record = {"tokens": WORDS, "entities": [[3, 4, "Org"], [0, 2, "Peop"]]}
    assert positives(read([{**record, "relations": [[0, 2, 3, 4, "runs"]]}])) == [RUNS]
    with pytest.raises(ceta.CetaError, match=r"\(0, 1\), which has no mention"):
        read([{**record, "relations": [[0, 1, 3, 4, "runs"]]}])


def test_docreds_own_names_of_its_relations(read, tmp_path):
    (names := tmp_path / "rel_info.json").write_text('{"P1": "runs", "P2": "owns"}')
    entities = [[{"sent_id": 0, "pos": [0, 2]}], [{"sent_id": 0, "pos": [3, 4]}]]
    record = {"sents": [WORDS], "vertexSet": entities, "labels": [{"h": 0, "t": 1, "r": "P1"}]}
    corpus = read([record], labels=names)
    assert positives(corpus) == [RUNS] and corpus.labels == ("None", "owns", "runs")


def test_tags_that_look_like_masks_are_refused(read):
    with pytest.raises(ceta.CetaError, match="closes a tag, and is no mask"):
        read("@Src$ Varnib @/Src$ blocks @Tgt$ oakase @/Tgt$\tblocks\n")


def test_doccano_with_an_emoji_and_accents_that_were_split_off(read):
    spans = [(1, 3, 6), (2, 12, 19)]
    entities = [{"id": n, "label": "X", "start_offset": a, "end_offset": b} for n, a, b in spans]
    relations = [{"from_id": 1, "to_id": 2, "type": "runs"}]
    record = {"text": "😀 Zoe\u0308 runs Oakmere.", "entities": entities, "relations": relations}
    assert triples(read([record])) == [("Zoe\u0308", "runs", "Oakmere")]


@pytest.mark.parametrize("start", [11, 12])
def test_a_space_after_a_pubtator_title_may_count_or_not(read, start):
    lines = ["1|t|Ilse runs. ", "1|a|Oakmere", "1\t0\t4\tIlse\tP\tA", "1\truns\tA\tB"]
    lines.append(f"1\t{start}\t{start + 7}\tOakmere\tF\tB")
    assert triples(read("\n".join(lines))) == [("Ilse", "runs", "Oakmere")]


def test_masked_rows_with_their_label_first_are_refused(read):
    with pytest.raises(ceta.CetaError, match="first column looks like labels"):
        read("false\t@CHEMICAL$ and @GENE$\t1.T1.T2\n")


def test_a_name_shows_that_a_space_was_put_before_the_sentence(read):
    corpus = read(
        "sentence,relation,head,head_offset,tail,tail_offset\n 林墨拍青山,导演,青山,3,林墨,0\n"
    )
    assert positives(corpus) == [("青山", 4, 6, "导演", "林墨", 1, 3)]
