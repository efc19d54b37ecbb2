"""Every supported file format gives the same result as a clean CSV file, or an error that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

from rbmrec import Groups, InputError, Ratings
from rbmrec.data.readers import files
from rbmrec.data.readers.tables import read_history, read_pairs, read_titles

CLEAN = "user,item,rating\nann,Amélie,4.5\nann,Up,0\nbo,Up,-2\n"
ROWS = [["ann", "Amélie", 4.5], ["ann", "Up", 0], ["bo", "Up", -2]]
BODY = CLEAN.partition("\n")[2]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="in.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def list_rows(ratings):
    return ratings.to_frame().to_numpy(object).tolist()


def list_memberships(groups):
    group_indices, user_indices = groups.members.nonzero()
    return [[*pair] for pair in zip(groups.ids.labels[group_indices], groups.users.labels[user_indices])]


EQUIVALENT_FILES = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": BODY.replace(",", "\t"),
    "decimal commas": BODY.replace(",", ";").replace(".", ","),
    "colons": BODY.replace(",", "::"),
    "spaces": CLEAN.replace(",", "  "),
    "spaces, no header": BODY.replace(",", " "),
    "padded and quoted": 'user , item, rating\nann , "Amélie", 4.5\n ann,Up ,"0"\nbo,Up,\N{MINUS SIGN}2',
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": FRAME.to_parquet(),
    "parquet, indexed": FRAME.set_index(["user", "item"]).to_parquet(),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Member film ratings\nExported:,May,2024\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "other names": ',Score (1-5),Movie,note,userId\n0,4.5,Amélie,"a\nb",ann\n1,0,Up,,ann\n2,-2,Up,,bo\n',
    "id before name": "user,title,movie_id,rating\nann,x,Amélie,4.5\nann,y,Up,0\nbo,y,Up,-2\n",
}


@pytest.mark.parametrize("format_name", EQUIVALENT_FILES)
def test_read_gives_same_ratings_for_every_format(write_file, format_name):
    assert list_rows(Ratings.read(write_file(EQUIVALENT_FILES[format_name]))) == ROWS


def test_read_decodes_windows_1252_punctuation(write_file):
    assert list_rows(Ratings.read(write_file("ann,5 € – “Up”,4\n".encode("cp1252")))) == [
        ["ann", "5 € – “Up”", 4]
    ]


def test_read_accepts_frames_and_named_columns(write_file):
    assert list_rows(Ratings.from_frame(FRAME.iloc[::-1, ::-1])) == ROWS
    assert list_rows(Ratings.from_frame(FRAME.convert_dtypes().set_index("user"))) == ROWS
    assert list_rows(Ratings.from_frame(pd.DataFrame(ROWS))) == ROWS
    assert (
        list_rows(Ratings.read(write_file("Wer,Was,Note\n" + BODY), user="wer", item="Was", rating="Note"))
        == ROWS
    )
    reversed_columns = FRAME.iloc[:, ::-1].to_csv(index=False, header=False)
    assert list_rows(Ratings.read(write_file(reversed_columns), user=3, item=2, rating=1)) == ROWS
    with pytest.raises(InputError, match="no rating column called 'ratnig'"):
        Ratings.read(write_file(CLEAN), rating="ratnig")
    with pytest.raises(InputError, match="row 2: the user is empty"):
        Ratings.from_frame(FRAME.assign(user=["ann", None, "bo"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("user,item,rating\n1,10,5", [[1, 10, 5]]),
        ("007,NA,1\n7,null,2\n", [["007", "NA", 1], ["7", "null", 2]]),
        ("a,Film,3\n", [["a", "Film", 3]]),
        ("shop::1,film::2,3\n", [["shop::1", "film::2", 3]]),
        ("a,x,0\na,y,100\na,z,1\n", [["a", "x", 0], ["a", "y", 100], ["a", "z", 1]]),
        ("1 2\n1 3\n", [[1, 2], [1, 3]]),
    ],
)
def test_read_preserves_ids_and_values(write_file, text, expected):
    assert list_rows(Ratings.read(write_file(text))) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("", "", 5),
        ("10", "9", 2),
        ("10", "10", 5),
        ("10", "", 5),
        ("2024-01-02", "2024-01-01T10:00", 2),
        ("2024-01-01T10:00+00:00", "2024-01-01T11:00+02:00", 2),
        ("01/02/2024", "13/01/2024", 2),
        ("1 Feb 2024", "9 Jan 2024", 2),
    ],
)
def test_read_keeps_latest_rating_of_repeated_pair(write_file, caplog, first, second, expected):
    assert list_rows(Ratings.read(write_file(f"a,x,2,{first}\na,x,5,{second}\n"))) == [["a", "x", expected]]
    assert "Repeated pairs: 1." in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "a,x,881250949\n", "line 5: the rating '881250949' is far outside"),
        ("a,x,881250949\na,y,881250950\n", "line 1: the rating '881250949'"),
        ("".join(f"a,{n},{n % 5 + 1}\n" for n in range(30)) + "b,1,45\n", "line 31: the rating '45'"),
        (CLEAN + "\na,x,inf\n", "line 6: the rating 'inf' is not a finite"),
        ('user,item,rating,note\na,x,1,"two\nlines"\na,y,good,\n', "line 4: the rating 'good'"),
        (CLEAN + "a,x,4,5\n", "line 5 has more values"),
        (CLEAN + "a,x,4\n" * 300 + "a,x,4,5,6,7,8\n", "line 305 has more values"),
        (BODY + "a,x,4,5\n", "line 4: 'a,x,4,5' has more values"),
        (CLEAN + 'a,"x,4\nb,y,2\n', "line 5 has an unclosed quote"),
        (CLEAN + 'a,"x,4\nb,y",2\n', "line 5: the item .* contains a line break"),
        (CLEAN + ",x,4\n", "line 5: the user is empty"),
        (CLEAN + "a,9.78044E+12,4\n", "line 5: the item '9.78044E\\+12' is in exponent form"),
        ("1,10,4\n2,10,5\nTotal,20,9\n", "line 3: the user 'Total' looks like a row of totals"),
        ("user,item\na,x\nuser,item\nb,y\n", "line 3: the user 'user' repeats the header"),
        (BODY + CLEAN, "line 1: .* looks like data, but is above the header on line 4"),
        ("Wer,Was,Note\n" + BODY, "line 1: the rating 'Note' .*pass rating='NAME'"),
        ("Wer,Was\n1,2\n1,3\n2,3\n", "line 1: the user 'Wer' .*To select a column, pass user='NAME'\\."),
        ("Film,Ann,Bo\nUp,4,5\n", "no user column among 'Film', 'Ann', 'Bo'"),
        ("user,item,rating,rating\na,x,1,2\n", "two columns called 'rating'"),
        ("a,1,2,3,4\n", "5 column"),
        ("a,x,2,01/02/2024\na,x,5,02/01/2024\n", "may be day first or month first"),
        ("a,x,2,2024-01-01\na,x,5,yesterday\n", "line 2: the timestamp 'yesterday'"),
        ("", "is empty"),
        ("\ufeff", "is empty"),
        ("\ufeff\n\n", "is empty"),
        ("user,item,rating\n", "holds no ratings"),
        (b"PK\x03\x04\x14\0\0\0", "save a workbook as CSV"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot read"),
        (FRAME.to_parquet()[:-20], "damaged Parquet"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_read_error_names_file_and_cause(write_file, content, message):
    with pytest.raises(InputError, match=f"in.csv.*{message}|{message}.*in.csv"):
        Ratings.read(write_file(content))


@pytest.mark.parametrize(
    ("text", "rating_count", "warning"),
    [
        (CLEAN + "bo,Up,\ncy,Up, \n", 3, "empty ratings skipped: 2, the first at line 5"),
        (CLEAN + "Bo,Up,1\n", 4, "'bo' and 'Bo' count as different users"),
        ("user,item,Punkte\na,x,1\n", 1, "no rating column among 'Punkte'"),
        ("Wer,Was\nann,Up\n", 2, "'Wer,Was' is read as data"),
    ],
)
def test_read_warns_about_suspicious_input(write_file, caplog, text, rating_count, warning):
    assert len(Ratings.read(write_file(text))) == rating_count
    assert warning in caplog.text


@pytest.mark.parametrize(
    "content", [CLEAN * 9, gzip.compress(b"a,x,1\n" * 999), FRAME.to_parquet()], ids=type
)
def test_read_rejects_oversized_file_with_memory_estimate(write_file, monkeypatch, content):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 200)
    monkeypatch.setattr(files, "MAX_PARQUET_ROWS", 2)
    with pytest.raises(InputError, match="the limit is .* GB of memory"):
        Ratings.read(write_file(content))


@pytest.mark.parametrize(
    "text",
    [
        "Person;Household\nann;g\nbo;g\nbo;h\n",
        "g,ann\ng,bo\nh,bo\ng,ann\n",
        "g ann,bo\nh bo\n",
        "g\tann,bo\r\nh\tbo\r\n",
        'group,members\ng,"ann, bo"\nh,bo\n',
    ],
)
def test_read_members_accepts_every_format(write_file, text):
    assert list_memberships(Groups.read(write_file(text))) == [["g", "ann"], ["g", "bo"], ["h", "bo"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("216 3,4\n217 5,6\n", [[216, 3], [216, 4], [217, 5], [217, 6]]),
        ("The Lees,ann\nThe Lees,bo\n", [["The Lees", "ann"], ["The Lees", "bo"]]),
        ('group,user\ng,"Lee, Ann"\n', [["g", "Lee, Ann"]]),
    ],
)
def test_read_members_handles_commas_and_spaces(write_file, text, expected):
    assert list_memberships(Groups.read(write_file(text))) == expected


def test_read_choices_keeps_one_row_per_member(write_file):
    members = write_file("g ann,bo\nh bo\n", "members.txt")
    choices = Groups.read(members, write_file("g,y,4\nh,y,1\ng,x,\ng,y,4\n")).choices
    assert (choices["group"] + choices["item"]).tolist() == ["gx", "gy", "gy", "hy"]
    np.testing.assert_array_equal(choices["rating"], [np.nan, 4, 4, 1])
    with pytest.raises(InputError, match="line 3: the group 'h' chose 'y' in more rows than it has members"):
        Groups.read(members, write_file("h,y\ng,y\nh,y\n"))
    with pytest.raises(InputError, match="line 2: the group 'k' is not among"):
        Groups.read(members, write_file("g,y\nk,y\n"))


def test_read_pairs_keeps_every_row_in_order(write_file):
    pairs = read_pairs(write_file("who_is,this\nb,2,extra,more\n\na,1\nb,2\n"))
    assert pairs.to_numpy().tolist() == [["who_is", "this"], ["b", "2"], ["a", "1"], ["b", "2"]]
    assert read_pairs(write_file("movieId,rating,userId\n10,word,1\n")).to_numpy().tolist() == [[1, 10]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Film,5\nUp,2\nUp,3\n", {"Film": 5, "Up": 3}),
        ("Date,Name,Year,Rating\n2024-02-01,Up,2009,4\n2024-01-01,Up,2009,1\n", {"Up": 4}),
        ("Apollo 13\nGame\nToy Story\n", ["Apollo 13", "Game", "Toy Story"]),
        ("item\n3\n", [3]),
        ("3 5\n4 1\n", {3: 5, 4: 1}),
    ],
)
def test_read_history_returns_ratings_or_items(write_file, text, expected):
    assert read_history(write_file(text)) == expected


@pytest.mark.parametrize(
    "content",
    [
        'movieId,title,genres\n1,"Café, The (1995)",A|B\n2,Up,A\n',
        "1|Café, The (1995)|01-Jan-1995||0|1\n2|Up|||0|0\n".encode("latin-1"),
        "1::Café, The (1995)::A|B\n2::Up::A|B\n".encode("latin-1"),
        "Name;ID\nUp;2\nCafé, The (1995);1\n",
    ],
)
def test_read_titles_accepts_every_format(write_file, content):
    assert read_titles(write_file(content), ["2", 3, 1]).tolist() == ["Up", "", "Café, The (1995)"]


def test_read_titles_rejects_conflicting_titles(write_file):
    with pytest.raises(InputError, match="line 1: the item '1' has another title"):
        read_titles(write_file("1,Up\n1,Down\n"), [1])
