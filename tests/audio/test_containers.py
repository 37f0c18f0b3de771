"""Every sample that a file holds is heard, at the time that a player plays it."""

import struct

import numpy as np
import pytest

from streamid import AudioError
from streamid.audio import files
from streamid.audio.feeds import piped_feed
from streamid.audio.source import AudioSource
from tests.audio.support import Pipe, encode, encode_tracks
from tests.support import g711, pcm, speech, tones, write_wav

LOW, HIGH = tones(440, seconds=3), tones(1200, seconds=3)


def pitches(audio, **options):
    """Of the middle of each second, to 20 Hz; 0 for silence."""
    samples = files.read(AudioSource.of(audio, **options), 16_000)
    middles = [samples[start : start + 800] for start in range(8000, len(samples) - 800, 16_000)]
    return [int(np.abs(np.fft.rfft(one)).argmax()) * 20 if one.std() > 0.01 else 0 for one in middles]


def by_every_way(path):
    """The same through a path, bytes, a pipe and a live feed."""
    data = path.read_bytes()
    feed = piped_feed(Pipe(data))
    live = np.frombuffer(b"".join(feed.chunks), "<f4").reshape(-1, feed.format.channels)
    heard = pitches(path)
    assert heard == pitches(data) == pitches(Pipe(data)) == pitches(live, sample_rate=feed.format.sample_rate)
    return heard


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libopus"), ("a.ogg", "libopus"), ("a.m4a", "aac"), ("a.ts", "aac")]
)
def test_a_muted_stretch_keeps_its_time(tmp_path, name, codec):
    path = encode_tracks(tmp_path / name, [[(0, LOW), (18, HIGH)]], codec, 48_000)
    assert by_every_way(path) == [440] * 3 + [0] * 15 + [1200] * 3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_tracks(tmp_path, name, caplog):
    path = encode_tracks(tmp_path / name, [[(0, LOW)], [(2, HIGH)]], "aac", 48_000, default=2)
    assert pitches(path, audio_track=1) == [440] * 3 and not caplog.text
    assert by_every_way(path) == [0, 0, 1200, 1200, 1200]
    assert "has 2 audio tracks; track 2, the default, is heard" in caplog.text
    both = AudioSource.of(path).with_all_tracks()
    assert [pitches(both.with_channels([n])) for n in (1, 2)] == [[440] * 3 + [0] * 2, [0] * 2 + [1200] * 3]
    with pytest.raises(AudioError, match="no audio track 3"):
        pitches(path, audio_track=3)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        ("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "libmp3lame"), ("aac", "aac"), ("m4a", "aac"),
        ("ogg", "libopus"), ("mka", "pcm_s16le"), ("ts", "aac"), ("aiff", "pcm_s16be"), ("wv", "wavpack"),
    ],
)  # fmt: skip
def test_parts_joined_end_to_end_with_other_settings(tmp_path, suffix, codec):
    first = encode(tmp_path / f"1.{suffix}", LOW, codec, 24_000, "stereo").read_bytes()
    second = encode(tmp_path / f"2.{suffix}", HIGH, codec, 48_000).read_bytes()
    (path := tmp_path / f"joined.{suffix}").write_bytes(first + second + first)
    assert by_every_way(path) == [440] * 3 + [1200] * 3 + [440] * 3


@pytest.mark.parametrize(
    "suffixes", ["wav mp3", "wav flac", "wav m4a", "flac mp3", "flac wav", "mp3 wav", "m4a mp3", "webm ogg"]
)
def test_parts_of_different_kinds(tmp_path, suffixes, caplog):
    codecs = {"wav": "pcm_s16le", "mp3": "libmp3lame", "flac": "flac", "m4a": "aac"}
    first, second = (
        encode(tmp_path / f"a.{suffix}", samples, codecs.get(suffix, "libopus"), 48_000)
        for suffix, samples in zip(suffixes.split(), (LOW, HIGH), strict=True)
    )
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert by_every_way(first) == [440] * 3 + [1200] * 3 and not caplog.text


def test_a_part_that_cannot_be_read_is_told_of(tmp_path):
    unfinished = encode(tmp_path / "b.m4a", HIGH, "aac", 48_000).read_bytes()[:5000]
    files.read(source := AudioSource.of(write_wav(tmp_path / "a.wav", LOW).read_bytes() + unfinished), 16_000)
    assert source.notes == ["what follows the first 3.0 s of audio cannot be read"]


def test_a_closing_tag_is_no_loss(tmp_path, caplog):
    assert by_every_way(encode(tmp_path / "a.wv", LOW, "wavpack", 48_000)) == [440] * 3
    tag = b"id3 \x1e\0\0\0ID3\x04\0\0\0\0\0\x14" + bytes(20) + b"LIST\4\0\0\0INFO"
    path = write_wav(tmp_path / "a.wav", LOW)
    path.write_bytes((path.read_bytes() + tag) * 2)
    assert by_every_way(path) == [440] * 6 and not caplog.text


def test_fragmented_mp4s_joined_end_to_end(tmp_path):
    options = {"movflags": "empty_moov", "frag_duration": "500000"}
    parts = (
        encode(tmp_path / "a.mp4", one, "aac", 48_000, options=options).read_bytes() for one in (LOW, HIGH)
    )
    (path := tmp_path / "joined.mp4").write_bytes(b"".join(parts))
    assert by_every_way(path) == [440] * 3 + [1200] * 3


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.aac", "aac"), ("a.ac3", "ac3")])
def test_a_broadcast_joined_in_the_middle_of_a_frame(tmp_path, name, codec):
    path = encode(tmp_path / name, LOW, codec, 48_000)
    path.write_bytes(path.read_bytes()[1234:])
    assert by_every_way(path) == [440] * 3


def test_a_track_whose_codec_only_its_packets_tell(tmp_path):
    assert by_every_way(encode(tmp_path / "a.m2ts", LOW, "mp2", 48_000)) == [440] * 3


@pytest.mark.parametrize("first", [0x0004, 0x0404, 0x1400, -1])
def test_plain_samples_are_not_taken_for_a_file_of_some_rare_kind(first):
    data = struct.pack("<4h", first, 0, 0, 0) + pcm(LOW)
    assert b"".join(piped_feed(Pipe(data)).chunks) == data
    with pytest.raises(AudioError, match="give `encoding`"):
        pitches(data)


def test_many_joined_parts_are_not_damage(tmp_path, caplog):
    part = encode(tmp_path / "part.mp3", LOW[:16_000], "libmp3lame", 44_100).read_bytes()
    assert len(files.read(AudioSource.of(part * 12), 8000)) == pytest.approx(12 * 8000, rel=0.06)
    assert not caplog.text


@pytest.mark.parametrize("stated", [0, 32_000, 2**32 - 1])
def test_a_wav_whose_recorder_died_before_writing_its_length(tmp_path, stated):
    data = (path := write_wav(tmp_path / "a.wav", np.r_[LOW, HIGH])).read_bytes()
    path.write_bytes(data[:40] + struct.pack("<I", stated) + data[44:])
    assert by_every_way(path) == [440] * 3 + [1200] * 3
    assert len(files.read(path, 16_000)) == 6 * 16_000


def test_a_big_endian_wav(tmp_path):
    data = np.frombuffer(pcm(LOW), "<i2").byteswap().tobytes()
    fields = b"RIFX", 36 + len(data), b"WAVEfmt ", 16, 1, 1, 16_000, 32_000, 2, 16, b"data", len(data)
    (path := tmp_path / "a.wav").write_bytes(struct.pack(">4sI8sIHHIIHH4sI", *fields) + data)
    assert by_every_way(path) == [440] * 3
    assert files.read(path, 16_000) == pytest.approx(LOW, abs=1e-4)


def test_tags_after_a_wav_are_not_audio(tmp_path):
    data = (
        write_wav(tmp_path / "a.wav", LOW).read_bytes() + b"id3 " + struct.pack("<I", 99_000) + b"x" * 99_000
    )
    assert len(files.read(AudioSource.of(data), 16_000)) == len(LOW)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flac", "flac"), ("a.mp3", "libmp3lame"), ("a.ogg", "libopus")]
)
def test_damage_is_passed_over_and_told(tmp_path, name, codec):
    voice = speech("bo", "enroll")[: 12 * 16_000]
    data = bytearray(encode(tmp_path / name, voice, codec, 16_000).read_bytes())
    cut_short = files.read(AudioSource.of(data[: len(data) * 3 // 4]), 16_000)
    assert len(cut_short) > 0.6 * len(voice)
    for start in range(len(data) // 4, len(data) * 3 // 4, len(data) // 16):
        data[start : start + 500] = np.random.default_rng(start).bytes(500)
    assert len(files.read(source := AudioSource.of(data), 16_000)) > 0.85 * len(voice)
    assert "damaged, and were left out" in source.notes[0]


def test_an_absurd_timestamp_is_refused_before_any_silence_is_made(tmp_path):
    path = encode_tracks(tmp_path / "a.mka", [[(0, LOW), (20 * 3600, HIGH)]], "flac", 8000)
    with pytest.raises(AudioError, match="longer than 600 s"):
        AudioSource.of(path.read_bytes(), max_seconds=600).open()


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "muxer"),
    [
        ("ulaw", "pcm_mulaw", 8000, "mulaw"), ("AL", "pcm_alaw", 8000, "alaw"),
        ("sln", "pcm_s16le", 8000, "s16le"), ("sln48", "pcm_s16le", 48_000, "s16le"),
        ("g722", "g722", 16_000, "g722"),
    ],
)  # fmt: skip
def test_a_pbx_file_is_known_by_its_suffix(tmp_path, suffix, codec, rate, muxer):
    assert pitches(encode(tmp_path / f"call.{suffix}", LOW, codec, rate, muxer=muxer)) == [440] * 3


def test_a_vox_file_has_two_samples_a_byte(tmp_path):
    (path := tmp_path / "call.vox").write_bytes(b"\x08\x80" * 2000)
    assert len(files.read(path, 8000)) == 8000


@pytest.mark.parametrize("suffix", ["raw", "pcm", "sw", "wav"])
def test_any_other_headerless_file_needs_its_format(tmp_path, suffix):
    (path := tmp_path / f"call.{suffix}").write_bytes(g711(tones(440, seconds=3, rate=8000)))
    with pytest.raises(AudioError, match="give `encoding` and `sample_rate`"):
        pitches(path)
    assert pitches(path, encoding="mulaw") == [440] * 3
    path.write_bytes(pcm(np.stack([LOW, HIGH], axis=1)))
    assert pitches(path, sample_rate=16_000, channels=2, channel=2) == [1200] * 3


def test_a_header_outranks_a_suffix_and_a_stated_format(tmp_path):
    assert pitches(write_wav(tmp_path / "a.ulaw", LOW), encoding="alaw", sample_rate=8000) == [440] * 3
