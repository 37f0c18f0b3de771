import numpy as np

from streamid.training.channels import Channels
from streamid.training.conversations import Talker, simulate
from tests.support import speech


def test_a_conversation_sounds_where_someone_speaks_and_has_some_overlap():
    talkers = [Talker.of(speech(voice, "enroll")) for voice in ("ana", "bo", "stranger")]
    sound, active = simulate(talkers, Channels([], []), 9000, np.random.default_rng(0))
    levels, speakers = np.square(sound.reshape(-1, 160)).mean(1), active.sum(1)
    assert levels[speakers > 0].mean() > 20 * levels[speakers == 0].mean()
    assert 0.02 < np.mean(speakers > 1) < 0.3 and active.any(0).all()
    _, once = simulate(talkers, Channels([], []), 30_000, np.random.default_rng(0), repeat=False)
    assert (once.sum(0) <= [len(talker.speech) for talker in talkers]).all()
