import numpy as np
import pytest

from streamid.meeting.events import Turn
from streamid.meeting.parties import joint_turns
from streamid.meeting.talk import united
from tests.audio.support import encode_tracks
from tests.support import recording, speech, write_wav


def party(*turns):
    def label(speakers):
        label.asked = speakers
        return [Turn(9, start, end, who, who == "ana", True) for who, start, end in turns]

    return label


def test_guests_of_different_channels_stay_apart_and_a_name_is_one_person():
    left = party(("Speaker 1", 1, 3), ("ana", 4, 6), ("Speaker 1", 8, 9))
    right = party(("Speaker 1", 0, 2), ("ana", 5, 7))
    assert [(t.speaker, t.start, t.end) for t in united(joint_turns([left, right], {"ana"}, None))] == [
        ("Speaker 1", 0, 2), ("Speaker 2", 1, 3), ("ana", 4, 7), ("Speaker 2", 8, 9),
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["Speaker 1", "Speaker_1"])
def test_no_guest_is_numbered_like_an_absent_person(nobody, tmp_path, name):
    nobody.enroll(name, recording("bo", "enroll"))
    one, other = (speech(voice, "turn2")[:64_000] for voice in ("ana", "stranger"))
    both = np.stack([np.pad(one, (0, 64_000)), np.pad(other, (64_000, 0))], axis=1)
    assert set(nobody.label(write_wav(tmp_path / "a.wav", both)).seconds) == {"Speaker 2", "Speaker 3"}


@pytest.mark.parametrize(("speakers", "shares"), [(2, (1, 1)), (3, (1, 2)), (4, (2, 2)), (5, (3, 2))])
def test_a_known_number_of_people_is_shared_out(speakers, shares):
    left, right = party(("ana", 0, 8), ("Speaker 1", 8, 9)), party(("Speaker 1", 0, 3), ("Speaker 2", 3, 5))
    joint_turns([left, right], {"ana"}, speakers)
    assert (left.asked, right.asked) == shares


@pytest.mark.parametrize("form", ["channels", "tracks"])
def test_label_hears_people_who_speak_at_once(cli, tmp_path, form):
    ana, bo = (speech(voice, "enroll")[: 10 * 16_000] for voice in ("ana", "bo"))
    if form == "tracks":
        path, choice = (
            encode_tracks(tmp_path / "a.mkv", [[(0, ana)], [(4, bo)]], "flac", 16_000),
            "--audio-track",
        )
    else:
        both = np.stack([np.pad(ana, (0, 64_000)), np.pad(bo, (64_000, 0))], axis=1)
        path, choice = write_wav(tmp_path / "a.wav", both), "--channel"

    def speaking(*options):
        turns = cli("label", path, "--json", *options).records
        return [{t["speaker"] for t in turns if t["start"] < at + 1 and t["end"] > at} for at in (2, 7, 12)]

    assert speaking() == speaking("--speakers", 2) == [{"ana"}, {"ana", "bo"}, {"bo"}]
    assert len(set.union(*speaking("--speakers", 1))) == 1
    assert speaking(choice, 2) == [set(), {"bo"}, {"bo"}]
