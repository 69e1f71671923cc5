"""Tar and zip files of many track files, and unreadable files among them."""

import io
import json
import tarfile
import zipfile

import pytest

from tctoolkit import TctError, read_tracks
from tctoolkit.api.run_context import RunContext
from tctoolkit.reading import read_forecasts
from tctoolkit_plugins.readers.atcf import AtcfReader
from tests.storms import assert_same_tracks
from tests.unit.reading.samples import A_DECK, B_DECK, HURDAT2, STORM

DECKS = {f"decks/bal41{year}.dat": B_DECK.replace("2001", str(year)) for year in (2001, 2002, 2003)}


def write_archive(path, texts_by_name):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in texts_by_name.items():
                archive.writestr(name, text)
        return path
    with tarfile.open(path, "w" if path.suffix == ".tar" else f"w:{path.suffix[1:]}") as archive:
        for name, text in texts_by_name.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize("name", ["decks.tar", "decks.tar.xz", "decks.tar.gz", "decks.zip"])
def test_read_tracks_names_and_skips_an_unreadable_member(tmp_path, caplog, name):
    path = write_archive(tmp_path / name, DECKS | {"decks/bal422001.dat": "", "decks/._junk": "\0"})
    assert read_tracks(path).storm_id.tolist() == ["AL412001", "AL412002", "AL412003"]
    assert f"{path}/decks/bal422001.dat: the file is empty; the file is skipped" in caplog.text


def test_read_forecasts_skips_an_unreadable_member(tmp_path):
    path = write_archive(tmp_path / "decks.zip", DECKS | {"aal412001.dat": A_DECK, "aal422001.dat": ""})
    assert "OFCL" in set(read_forecasts(path)["model"])


def test_read_tracks_reads_archives_in_a_directory_and_records_them(tmp_path):
    (directory := tmp_path / "input").mkdir()
    path = write_archive(directory / "decks.tar.xz", DECKS)
    with RunContext("hazard", tmp_path / "out", seed=0, settings=None):
        assert len(read_tracks(directory)) == 3
    assert list(json.loads((tmp_path / "out/run.json").read_text())["inputs"]) == [str(path)]


def test_extraction_stays_in_its_temporary_directory(tmp_path):
    path = write_archive(
        tmp_path / "decks.tar", {f"{tmp_path}/a.dat": B_DECK, f"../..{tmp_path}/b.dat": B_DECK}
    )
    assert len(read_tracks(path)) == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "readable_files",
    [
        {"a.dat": B_DECK},
        {"a.txt": HURDAT2, "b.txt": HURDAT2},
        {f"{number}.txt": STORM for number in range(30)},
    ],
    ids=["half of the files", "files of many storms", "catalogue"],
)
def test_read_tracks_rejects_an_unreadable_file_that_would_distort_the_record(tmp_path, readable_files):
    with pytest.raises(TctError, match=r"z\.txt: the file is empty"):
        read_tracks(write_archive(tmp_path / "tracks.zip", readable_files | {"z.txt": ""}))


@pytest.mark.parametrize("name", ["decks.tar", "decks.tar.xz", "decks.zip"])
def test_read_tracks_rejects_a_truncated_archive(tmp_path, name):
    path = write_archive(tmp_path / name, DECKS)
    path.write_bytes(path.read_bytes()[: min(path.stat().st_size - 40, 700)])
    with pytest.raises(TctError, match="damaged or cut short"):
        read_tracks(path)


@pytest.mark.parametrize(
    ("lon_shift_tenths", "expected_ids"), [(0, ["WP041961"]), (15, ["WP041961", "WP511961"])]
)
def test_read_tracks_merges_two_ids_of_one_agency_only_if_they_coincide(
    tmp_path, lon_shift_tenths, expected_ids
):
    decks = {
        f"bwp{number}1961.dat": "".join(
            f"WP, {number}, 19610606{hour:02},   , BEST,   0, 183N, {1200 + shift - hour}E,  30\n"
            for hour in (0, 6, 12, 18)
        )
        for number, shift in (("04", 0), ("51", lon_shift_tenths))
    }
    assert read_tracks(write_archive(tmp_path / "decks.zip", decks)).storm_id.tolist() == expected_ids


def test_batched_decks_give_the_tracks_and_warnings_of_single_files(tmp_path, caplog, monkeypatch):
    faultless_deck = "".join(B_DECK.splitlines(keepends=True)[:-1])
    decks = {f"bal41{year}.dat": faultless_deck.replace("2001", str(year)) for year in range(1980, 2030)}
    decks["bal411981.dat"] += "not a record\n"
    decks["bal411982.dat"] = decks["bal411982.dat"].replace(",", ";")
    decks["bal411983.dat"] = decks["bal411983.dat"].rstrip()
    decks["bal411984.dat"] = A_DECK.replace("CARQ", "OFCL")
    decks["bal411996.dat"] = decks["bal411995.dat"]  # the name gives the year
    decks["copy.dat"] = decks["bal412003.dat"]
    decks["aal412035.dat"] = A_DECK.replace("2001", "2035")
    path = write_archive(tmp_path / "decks.zip", decks)

    read_single, single_files = AtcfReader.read, []
    monkeypatch.setattr(
        AtcfReader, "read", lambda self, file: single_files.append(file) or read_single(self, file)
    )
    batched, batched_messages = read_tracks(path), list(caplog.messages)
    assert len(single_files) < len(decks) / 2
    assert any("bal411981.dat, line" in message for message in batched_messages)

    caplog.clear()
    monkeypatch.delattr(AtcfReader, "read_batch")
    assert_same_tracks(batched, read_tracks(path))
    assert caplog.messages == batched_messages
