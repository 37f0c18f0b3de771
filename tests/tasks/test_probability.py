"""The probability of the best candidate, and the preset that names by it."""

import numpy as np
import pytest
from scipy.special import softmax

from streamid import AudioFormat, Identify, Recognizer, UsageError, load_config
from streamid.config.decisions import DecisionSettings
from streamid.integrations.attribution import Attributor
from streamid.integrations.wyoming import Proxy
from streamid.scoring.gallery import Scores
from streamid.tasks.ranking import Candidates, Ranking
from tests.server.support import script
from tests.support import phrase, recording, speech, write_wav

FLOATS = AudioFormat(encoding="f32le")


@pytest.fixture
def personal(store):
    with Recognizer(store, "personal") as opened:
        yield opened


def command(voice):
    return phrase(voice)[8000:22_400]


def probability(gallery, llrs, plain, prior=0.5):
    scores = Scores(gallery, np.float32(llrs), 0, 0, plain_llrs=np.float32(plain))
    return Ranking(scores, Candidates(None), 1).probability(DecisionSettings(stranger_prior=prior))


@pytest.mark.parametrize("prior", [0.002, 0.5, 0.9])
@pytest.mark.parametrize("llrs", [(0, 0), (-3, 1.5), (4, -np.inf), (900, 899), (-900, -901)])
def test_it_follows_bayes_rule(recognizer, llrs, prior):
    recognizer.refresh()
    posterior = softmax([*(np.array(llrs) + np.log((1 - prior) / 2)), np.log(prior)])
    assert probability(recognizer.gallery, llrs, llrs, prior) == pytest.approx(posterior[:2].max(), abs=1e-3)


def test_caution_makes_a_stranger_likelier_but_not_a_rival(recognizer):
    recognizer.refresh()
    assert probability(recognizer.gallery, (0, 0), (20, 10)) == 0.5


def test_it_does_not_depend_on_how_many_scores_are_shown(recognizer):
    (only,) = {recognizer.identify(command("bo"), sample_rate=16_000, top=top).probability for top in (0, 1)}
    assert 0 < only < 1


def test_there_is_none_without_speech_or_people(recognizer, tmp_path):
    assert recognizer.identify(np.zeros(16_000), sample_rate=16_000).probability is None
    with Recognizer(tmp_path / "empty.db", "personal") as nobody:
        identity = nobody.identify(recording("ana", "turn1"))
    assert (identity.status, identity.probability) == ("unknown", None)


@pytest.mark.parametrize("voice", ["ana", "bo"])
def test_only_personal_names_under_a_second_and_it_accepts_no_sooner(recognizer, personal, voice):
    assert recognizer.identify(command(voice), sample_rate=16_000).status == "undecided"
    assert personal.identify(command(voice), sample_rate=16_000).speaker == voice
    assert personal.stream(Identify(), FLOATS).play([command(voice)])[-1].speaker == voice
    assert personal.verify(voice, command(voice), sample_rate=16_000).decision == "undecided"


def test_the_next_command_on_a_stream_does_not_inherit_the_name(personal):
    first = np.concatenate([speech("ana", "turn1"), np.zeros(32_000, np.float32)])
    events = personal.stream(Identify(), FLOATS).play([first, phrase("bo")])
    assert {event.speaker for event in events if event.time > len(first) / 16_000} - {None} == {"bo"}


def test_a_clear_stranger_is_not_named(personal):
    identity = personal.identify(recording("stranger", "turn1"))
    assert (identity.status, identity.probability < 0.5) == ("unknown", True)


async def test_personal_is_refused_as_a_gate(personal):
    with pytest.raises(UsageError, match="many strangers"):
        Attributor(personal, "ana")
    with pytest.raises(UsageError, match="many strangers"):
        async with Proxy("tcp://127.0.0.1:1", drop_strangers=True).listening(personal, "127.0.0.1", 0):
            pass


def test_the_command_line_gives_what_the_library_does(cli, personal, tmp_path):
    file = write_wav(tmp_path / "a.wav", command("ana"))
    expected = personal.identify(file).probability
    assert cli("identify", file, "--config", "personal", "--json").records[0]["probability"] == expected
    assert f"probability {expected:.2f}" in cli("identify", file, "--config", "personal").out


def test_personal_has_the_default_models():
    assert load_config("personal").recognition == load_config().recognition


async def test_the_servers_routes_give_it(server):
    _, uploaded = await server.api("POST /v1/identify", recording("bo", "turn1"))
    events, _ = await server.exchange(script("bo"))
    assert min(uploaded["probability"], events[-1]["result"]["probability"]) > 0.9
