"""Files as people save them give the clean result, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from lsirm.data import read, read_q, text
from pandas.testing import assert_frame_equal

WIDE = "id,café,q2,q3\n007,1,0,2.5\n008,0,,1\n009,1,1,0\n010,0,1,1\n"
LONG = "id,item,resp\n007,café,1\n007,q2,0\n008,café,0\n009,q2,1\n009,café,1\n"
Q = "item,trait,skill\ncafé,1,0\nq2,0,1\nq3,1,1\n"
SAMPLES = {
    "wide": (WIDE, lambda path: read(path, id="id").to_frame()),
    "long": (LONG, lambda path: read(path).to_frame()),
    "q": (Q, read_q),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def commas(table):
    return "," * table.splitlines()[0].count(",")


def each_cell(change):
    return lambda t: "\n".join(",".join(map(change, line.split(","))) for line in t.splitlines())


RESAVED = {
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "byte-order mark": lambda t: t.encode("utf-8-sig"),
    "windows-1252": lambda t: t.encode("cp1252"),
    "unicode text": lambda t: t.replace(",", "\t").encode("utf-16"),
    "decomposed accents": lambda t: t.replace("é", "e\u0301"),
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "bars": lambda t: t.replace(",", "|"),
    "spaces": lambda t: t.replace(",,", ",NA,").replace(",", "   "),
    "separator line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "title": lambda t: "Results, spring term\n\n" + t,
    "padded titles": lambda t: f"Results{commas(t)}\nYear,2024{commas(t)[1:]}\n{commas(t)}\n{t}",
    "blank lines": lambda t: t.replace("\n", "\n\n  \n"),
    "rows of separators": lambda t: t.replace("\n", f"\n{commas(t)}\n"),
    "trailing separator": lambda t: t.replace("\n", ",\n"),
    "leading separator": lambda t: "," + t.replace("\n", "\n,")[:-1],
    "stray spaces": each_cell(lambda cell: f" {cell} "),
    "no-break spaces": each_cell(lambda cell: f"{cell}\xa0"),
    "quotes": each_cell(lambda cell: f' "{cell}"'),
    "exponents": lambda t: t.replace(",1\n", ",1.0E+00\n"),
    "full-width digits": lambda t: t.replace(",1\n", ",\uff11\n"),
    "booleans": lambda t: t.replace(",1\n", ",TRUE\n"),
    "pandas index": lambda t: pd.read_csv(io.StringIO(t), dtype=str).to_csv(),
    "r row names": lambda t: "".join(
        f'"{n}",{line}' if n else line for n, line in enumerate(t.splitlines(True))
    ),
}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("change", RESAVED)
def test_resaved_text_gives_the_clean_result(saved, sample, change):
    content, reader = SAMPLES[sample]
    clean = reader(saved(content))
    assert_frame_equal(reader(saved(RESAVED[change](content))), clean)


def test_the_clean_samples_themselves(saved):
    wide, long, q = (reader(saved(content)) for content, reader in SAMPLES.values())
    assert list(wide.index) == ["007", "008", "009", "010"]
    assert wide.fillna(-1).to_dict("list") == {
        "café": [1, 0, 1, 0],
        "q2": [0, -1, 1, 1],
        "q3": [2.5, 1, 0, 1],
    }
    assert long.fillna(-1).to_numpy().tolist() == [[1, 0], [0, -1], [1, 1]]
    assert q.to_dict("list") == {"trait": [1, 0, 1], "skill": [0, 1, 1]}


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("inner.csv", frame.to_csv(index=False))


def compressed(module):
    return lambda frame, path: path.write_bytes(module.compress(frame.to_csv(index=False).encode()))


WRITERS = {
    "csv.gz": compressed(gzip),
    "csv.bz2": compressed(bz2),
    "csv.xz": compressed(lzma),
    "zip": zipped,
    "XLSX": lambda frame, path: frame.to_excel(path, engine="openpyxl", startrow=2, startcol=1),
    "sav": pyreadstat.write_sav,
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "parquet": pd.DataFrame.to_parquet,
    "rds": lambda frame, path: rdata.write_rds(path, frame),
    "RData": lambda frame, path: rdata.write_rda(path, {"survey": frame}),
}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_clean_result(saved, tmp_path, sample, suffix):
    content, reader = SAMPLES[sample]
    frame = pd.read_csv(saved(content), dtype={"id": object, "item": object})
    frame.columns = frame.columns.astype(object)
    WRITERS[suffix](frame, tmp_path / f"data.{suffix}")
    expected = reader(saved(content))
    assert_frame_equal(reader(tmp_path / f"data.{suffix}"), expected, check_index_type=False)


@pytest.mark.parametrize("suffix", [*WRITERS])
@pytest.mark.filterwarnings("ignore:Unknown file type", "ignore:Wrong extension")
def test_a_damaged_file_is_a_value_error(saved, suffix):
    with pytest.raises(ValueError, match="damaged"):
        read(saved(b"\x00\x01 not what it claims", f"data.{suffix}"))


@pytest.mark.parametrize(
    ("content", "items", "rows"),
    [
        ("1,0,1\n0,0,1\n", ["item1", "item2", "item3"], 2),
        (",,1\n0,0,1\n1,1,1\n", ["item1", "item2", "item3"], 3),
        ("1,0,1,\n0,0,1,\n", ["item1", "item2", "item3"], 2),
        ("Results\n1 0 1\n0 0 1\n1 1 1\n", ["item1", "item2", "item3"], 3),
        ("a,b,a\nb,a,c\nc,c,b\n", ["item1", "item2", "item3"], 3),
        ("1,5 2,5\n0,5 1,5\n", ["item1", "item2"], 2),
        ("0,1,2\n1,0,1\n0,0,1\n", ["0", "1", "2"], 2),
        ("101,205,309\n" + "1,0,1\n0,0,1\n" * 3, ["101", "205", "309"], 6),
        ("q1,q2,q3\na,b,a\nb,a,c\na,b,c\n", ["q1", "q2", "q3"], 3),
        ("Part A,,Part B,\na,b,c,d\n1,0,1,0\n", ["a", "b", "c", "d"], 1),
        ("sex,1,2,3\n1,3,2,1\n2,2,3,2\n", ["sex", "1", "2", "3"], 2),
        (",a,b\nx,yes,no\ny,so,so\nz,so,so\n", ["a", "b"], 3),
        ("only\n1\n0\n", ["only"], 2),
        (",only\n0,1\n1,0\n", ["only"], 2),
        ("a,b\n1,0,\n0,1,\n", ["a", "b"], 2),
        ("a,b\n1,0\n,\n0,1\n,\n,\n", ["a", "b"], 5),
        ("a,b\n1,0\n0,1\nNA,NA\nNA,NA\n", ["a", "b"], 4),
        ("a,b\n1,0\n0,1\n,\n", ["a", "b"], 3),
        ("a,b\n1,0\n0,1\n,\n,\n,\n", ["a", "b"], 2),
    ],
)
def test_headers_and_empty_rows_are_told_from_answers(saved, content, items, rows):
    responses = read(saved(content))
    assert (list(responses.items), len(responses)) == (items, rows)


@pytest.mark.parametrize(
    ("content", "message", "options", "shape"),
    [
        ("1,2,3\n3,2,1\n2,3,2\n", "header=", {"header": False}, (3, 3)),
        ("A,B,C\nb,a,c\nc,c,a\n", "header=", {"header": True}, (2, 3)),
        ("a\tb\n1,234\t1\n2,500\t2\n", "'1,234'.*decimal=", {"decimal": ","}, (2, 2)),
        ("a,b,c\n1,0,1\n1,0\n0,1,1\n", "Line 3 has 2.*pad_rows", {"pad_rows": True}, (3, 3)),
        ("a b c\n1 0 1\n1  0\n0 1 1\n", "Line 3 has 2", {"skip": [3]}, (2, 3)),
        ("a,b\n1,0\n1,0,1\n0,1\n0,1\n", "Line 3 has 3", {"skip": [3]}, (3, 2)),
        ("a,b\n1,0,1\n1,0\n0,1\n0,1\n", "Line 2 has 3", {"skip": [2]}, (3, 2)),
        ('a,b\n1,0\n0,1\n1,1\n"1,0\n0,1\n', "Line 5|quotation", {"skip": [5]}, None),
        (",a,b\nx,1,0\ny,1,1\nTotal,2,1\n", "'Total'.*skip=", {"skip": [4]}, (2, 2)),
        ("a,b,c\nAge?,Sex?,Why?\n" + "x,y,x\n" * 12, "second header", {"skip": [2]}, (12, 3)),
        ("a,,c\n1,0,1\n0,1,1\n", "Column 2 has values but no name", {"items": ["a"]}, (2, 1)),
        ("a,b\n1,#DIV/0!\n0,1\n", "'b'.*'#DIV/0!' in row 1", {"missing": "#div/0!"}, (2, 2)),
        ("M,1,0\n1,0,1\n0,1,1\n", "header=", {"header": False, "missing": "M"}, (3, 3)),
        ("Вопрос,b\n1,0\n".encode("cp1251"), "encoding=", {"encoding": "cp1251"}, (1, 2)),
        ("My test\n1 0 1\n0 0 1\n1 1 1\n", "title.*skip=1", {"skip": 1}, (3, 3)),
        ("", "empty", None, None),
        ("a,b\n", "no data", None, None),
    ],
)
def test_the_message_names_the_cause_and_its_option_settles_it(
    saved, content, message, options, shape
):
    with pytest.raises(ValueError, match=message):
        read(saved(content))
    if shape:
        assert read(saved(content), **options).shape == shape


@pytest.mark.parametrize(("name", "encoding"), [("Część", "cp1250"), ("問題", "cp932")])
def test_a_named_code_page_is_used(saved, name, encoding):
    path = saved(WIDE.replace("café", name).encode(encoding))
    assert list(read(path, id="id", encoding=encoding).items) == [name, "q2", "q3"]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8-sig", "utf-16"])
def test_companion_files_share_the_encoding_unless_they_are_marked(saved, encoding):
    files = {
        "key": "item,key\nCzęść,a\nb,c\n",
        "q": "item,Słuch\nCzęść,1\nb,1\n",
        "covariates": "id,town\nx,Łódź\ny,Kraków\n",
    }
    paths = {name: saved(text.encode(encoding), f"{name}.csv") for name, text in files.items()}
    path = saved("id,Część,b\nx,a,c\ny,c,c\n".encode("cp1250"))
    responses = read(path, id="id", encoding="cp1250", **paths)
    assert responses.to_frame().to_dict("list") == {"Część": [1, 0], "b": [1, 1]}
    assert [*responses.q.columns, *responses.covariates["town"]] == ["Słuch", "Łódź", "Kraków"]


def test_faults_far_below_the_sample_are_caught(saved, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CELLS", 1)  # chunks of 1,000 rows
    top = "id,a,b\n" + "".join(f"{n},1,0\n" for n in range(2000))
    long_id = "an id that is much longer than the others"
    responses = read(saved(f"{top}{long_id},0,0.1\n"), id="id")
    assert list(responses.respondents[[0, 1999, 2000]]) == ["0", "1999", long_id]
    assert responses.values[-2:].tolist() == [[1, 0], [0, 0.1]]
    for last, message in [("x,1,0,1", "Line 2002"), ("x,1", "Line 2002"), ("x,?,1", "row 2001")]:
        with pytest.raises(ValueError, match=message):
            read(saved(top + last), id="id")


def test_fixed_width(saved):
    path = saved("01 ab1\r\n02  M0\r\n\r\n03 bb\r\n", "data.dat")
    columns = {"id": (1, 2), "q": (4, 5, 1), "sex": 6}
    responses = read(path, columns=columns, covariates="sex", key="ab", missing="M")
    assert responses.to_frame().fillna(-1).T.to_dict("list") == {
        "01": [1, 1],
        "02": [-1, -1],
        "03": [0, 1],
    }
    with pytest.raises(ValueError, match="counted from 1"):
        read(path, columns={"q": (0, 5)})


def test_spss_missing_values_are_missing(tmp_path):
    frame = pd.DataFrame({"a": [1.0, 9.0, 2.0], "b": [97.0, 1.0, 9.0]})
    ranges = {"a": [9], "b": [{"lo": 90, "hi": 99}]}
    labels = {"a": {1: "no", 2: "yes"}}
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(frame, path, missing_ranges=ranges, variable_value_labels=labels)
    np.testing.assert_array_equal(read(path).values, [[1, np.nan], [np.nan, 1], [2, 9]])


@pytest.mark.parametrize("suffix", ["sav", "dta", "rds"])
def test_a_covariate_whose_codes_are_all_labelled_is_groups(tmp_path, suffix):
    frame = pd.DataFrame({"a": [1.0, 0, 1], "region": [3.0, 1, 2], "age": [20.0, 30, 99]})
    frame.columns = frame.columns.astype(object)
    labels = {"region": {1: "north", 2: "south", 3: "west"}, "age": {99: "99 or more"}}
    path = tmp_path / f"data.{suffix}"
    if suffix == "sav":
        pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    elif suffix == "dta":
        frame.to_stata(path, write_index=False, value_labels=labels)
    else:
        factor = pd.Categorical(["3", "1", "2"], pd.Index(["1", "2", "3"], dtype=object))
        rdata.write_rds(path, frame.assign(region=factor))
    for responses in (read(path, covariates="region:age"), read(frame[["a"]], covariates=path)):
        region, age = responses.covariates["region"], responses.covariates["age"]
        assert list(region.cat.categories.astype(str)) == ["1", "2", "3"]
        assert list(region.astype(str)) == ["3", "1", "2"]
        assert age.mean() == 149 / 3


def test_several_sheets_need_a_choice_and_typed_decimal_commas_are_numbers(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"a": [1, 0], "b": [0, 1]}).to_excel(book, sheet_name="Pre", index=False)
        pd.DataFrame({"a": ["1,5", 2.5], "b": [0, 1]}).to_excel(book, sheet_name="Post")
    with pytest.raises(ValueError, match=r"'Pre', 'Post'.*sheet="):
        read(path)
    assert read(path, sheet="post").values.tolist() == [[1.5, 0], [2.5, 1]]


def test_a_missing_reader_names_the_extra(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=r"lsirm\[spss\]"):
        read(saved("", "data.sav"))


def test_open_files_and_missing_ones(tmp_path):
    assert read(io.StringIO(WIDE), id="ID").shape == (4, 3)
    with pytest.raises(ValueError, match="No such file"):
        read(tmp_path / "absent.csv")


def test_a_q_matrix_may_have_remarks_marks_or_no_names(saved):
    expected = read_q(saved(Q))
    remarks = "item,trait,wording,skill\ncafé,1,Add up,0\nq2,0,,1\nq3,1,Divide,1\n"
    assert_frame_equal(read_q(saved(remarks)), expected)
    assert_frame_equal(read_q(saved(Q.replace(",0", ",").replace(",1", ",x"))), expected)
    assert read_q(saved("1 0\n0 1\n1 1\n")).to_numpy().tolist() == expected.to_numpy().tolist()
    for faulty, message in [(",2\n", "'2' for item 'q2' under 'skill'"), (",\n", "nothing for")]:
        with pytest.raises(ValueError, match=message):
            read_q(saved(Q.replace(",1\n", faulty, 1)))


@pytest.mark.parametrize("skip", [-1, [0], [2, -1], 1.5, True, "1"])
def test_skip_must_count_lines(saved, skip):
    with pytest.raises(ValueError, match=r"skip=.*whole number"):
        read(saved("a,b\n1,0\n0,1\n"), skip=skip)


def test_a_numpy_integer_skips_that_many_lines(saved):
    path = saved("x,y\n1,1\na,b\n1,0\n0,1\n")
    assert list(read(path, skip=np.int64(2)).items) == ["a", "b"]


def test_numeric_ids_that_outgrow_the_first_rows_stay_whole(saved):
    ids = [*map(str, range(100_000, 100_400)), "12345678", "123456789"]
    path = saved("id,a,b\n" + "".join(f"{name},1,0\n" for name in ids))
    assert list(read(path, id="id").respondents) == ids
