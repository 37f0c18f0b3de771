import msgpack
import numpy as np
import pytest

from streamid import EnrollmentError, NotEnrolledError, Recognizer, StoreError, UsageError, load_config
from streamid.prompted import Prompter
from streamid.prompted.takes import DigitRecord, Take, digits_in
from streamid.service.transfer import export_speakers
from tests.prompted.support import DIGITS, FORMAT, PAUSE, RATE, reply, said, takes_of, verdict
from tests.support import write_wav

pytestmark = pytest.mark.usefixtures("known_prompt")


def accepts(recognizer, name, voice):
    return verdict(recognizer, Prompter(recognizer).challenge(name), reply(voice, DIGITS))[0] == "accept"


def change_record(store, name, **changes):
    store.attach(name, "digits", msgpack.packb(msgpack.unpackb(store.attachments(name)["digits"]) | changes))


def test_a_lesson_repeats_a_misread_prompt_and_enrols_a_new_name(recognizer, prompter):
    recognizer.store.remove("ana")
    stream = recognizer.stream(lesson := prompter.lesson(), FORMAT)
    first = lesson.prompt.digits
    (again,) = stream.feed(reply("ana", "".join(sorted(set("0123456789") - set(first)))) + PAUSE)
    assert (again.digits, again.again, again.remaining) == (first, True, 5)
    for number in range(6):
        stream.feed(reply("ana", lesson.prompt.digits, number // 2) + PAUSE)
    assert lesson.done and prompter.enroll("new", lesson.takes).takes == 3
    assert accepts(recognizer, "new", "ana")


@pytest.mark.parametrize(("pauses", "message"), [(1, "after 0 of 6"), (28, "in 3 tries")])
def test_a_lesson_without_digits_ends(recognizer, prompter, pauses, message):
    with pytest.raises(EnrollmentError, match=message):
        recognizer.stream(prompter.lesson(), FORMAT).play([PAUSE] * pauses)


def test_files_of_single_digits_enrol(recognizer, prompter, tmp_path):
    recordings = [
        (write_wav(tmp_path / f"{digit}_{take}.wav", said("bo", digit, take), RATE), digit)
        for digit in "0123456789"
        for take in range(3)
    ]
    assert prompter.enroll_files("bo", recordings).takes == 3
    assert accepts(recognizer, "bo", "bo") and not accepts(recognizer, "bo", "ana")


def test_the_same_audio_counts_once_and_replacing_starts_afresh(prompter):
    assert prompter.enroll("ana", takes_of("ana", [0])).takes == 3
    assert prompter.enroll("ana", takes_of("ana", [3])).takes == 4
    assert prompter.enroll("ana", takes_of("ana", [0, 1]), replace=True).takes == 2


def test_a_refused_enrolment_changes_nothing(recognizer, prompter):
    before = recognizer.store.changes()
    first, second, *rest = takes_of("ana")
    for takes, message in [
        ([first, second, rest[0]], "needed of 2, 3, 5, 6, 9"),
        ([Take(first.clip, second.digits), second, *rest], "does not sound like"),
        (takes_of("bo"), "different voice"),
        ([], "at least twice"),
    ]:
        with pytest.raises(EnrollmentError, match=message):
            prompter.enroll("ana", takes, replace=True)
    assert recognizer.store.changes() == before


def test_someone_with_all_the_speech_that_is_kept_can_still_enrol_digits(store):
    with Recognizer(store) as recognizer:  # his sentences alone only just vouch for single digits
        recognizer.enroll("bo", [take.clip for take in takes_of("bo", [3])])
    config = load_config()
    full = config.enrollment.model_copy(update={"max_speech_seconds": 5})
    with Recognizer(store, config.model_copy(update={"enrollment": full})) as recognizer:
        with pytest.raises(EnrollmentError, match="not accepted"):
            Prompter(recognizer).enroll("bo", takes_of("ana"))
        assert Prompter(recognizer).enroll("bo", takes_of("bo")).added_seconds == 0


def test_digits_move_with_an_export(recognizer, tmp_path):
    export_speakers(recognizer.store, tmp_path / "export", ["ana"])
    with Recognizer(tmp_path / "other.db") as other:
        other.import_speakers(tmp_path / "export")
        assert accepts(other, "ana", "ana")


def test_another_background_is_rebuilt_only_from_kept_speech(recognizer, tmp_path):
    change_record(recognizer.store, "ana", model="digits-other", sums=b"")
    assert accepts(recognizer, "ana", "ana")
    with Recognizer(tmp_path / "other.db", load_config(enrollment={"keep_audio": False})) as private:
        Prompter(private).enroll("ana", takes_of("ana"))
        assert accepts(private, "ana", "ana") and not private.store.speakers()[0].audio_kept
        change_record(private.store, "ana", model="digits-other")
        with pytest.raises(NotEnrolledError, match="another model"):
            Prompter(private).challenge("ana")


def test_damaged_records_are_refused(recognizer, prompter):
    store = recognizer.store
    sound = store.attachments("ana")["digits"]
    size = len(DigitRecord.among({"digits": sound}).sums) // 4
    for changes in [
        *({"sums": np.full(size, value, "<f4").tobytes()} for value in (np.nan, 1e30, -4)),
        {"sums": b"123"}, {"texts": {"a": "12x"}}, {"texts": {}}, {"model": 3},
    ]:  # fmt: skip
        store.attach("ana", "digits", sound)
        change_record(store, "ana", **changes)
        with pytest.raises(StoreError, match="digits is damaged"):
            prompter.challenge("ana")
    rng = np.random.default_rng(0)
    for size in range(200):
        with pytest.raises(StoreError):
            DigitRecord.among({"digits": rng.bytes(size)})
    assert prompter.enroll("ana", takes_of("ana"), replace=True).takes == 3


def test_texts():
    assert digits_in("35-72 4,1") == digits_in("٣٥٧٢٤١") == DIGITS
    for text in ("", "three", "3²", "1" * 51):
        with pytest.raises(UsageError, match="1 to 50 digits"):
            digits_in(text)


def test_an_erasure_during_a_lesson_holds(recognizer, prompter):
    stream = recognizer.stream(lesson := prompter.lesson(), FORMAT)
    recognizer.store.remove("ana")
    for number in range(6):
        stream.feed(reply("ana", lesson.prompt.digits, number // 2) + PAUSE)
    with pytest.raises(EnrollmentError, match="removed"):
        prompter.enroll("ana", lesson.takes)
