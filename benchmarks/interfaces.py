"""Times each feature through each interface that has it, on a small and a large input. Linux only.

The server keeps a webhook throughout. The page is not timed, since it is a client of these routes.
"""

import argparse
import asyncio
import json
import os
import secrets
import shutil
import tempfile
from collections import deque
from contextlib import AsyncExitStack
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect
from wyoming.asr import Transcript
from wyoming.event import async_read_event, async_write_event

from benchmarks import transcripts
from benchmarks.serving import receiving_webhooks, server
from benchmarks.voices import RATE, enroll_synthetic, stream_audio
from benchmarks.ways import HEADING, Ways, row
from clients.agents.wyoming import transcribe
from clients.replay.audio import packets
from clients.replay.carriers import CARRIERS, Twilio
from clients.replay.dial import Call, Gateway
from clients.replay.run import Replay
from streamid import AudioFormat, Consent, Label, Recognizer, Store, load_config
from streamid.engine.warmup import DEMO_VOICES
from streamid.integrations.attribution import Attributor
from streamid.integrations.wyoming import Proxy
from streamid.prompted import Prompter
from streamid.transcripts import file_lines, read_transcript
from tests.audio.support import encode, encode_tracks, in_turns
from tests.prompted.support import said, takes_of
from tests.support import g711, pcm, speech, write_wav

AUDIOSOCKET_PORT = 8792
SECTIONS = "start", "people", "enrolment", "recordings", "files", "meetings", "calls", "assistants"
KEY = "a key for the benchmark"


def conversation(seconds):
    """[samples, 2]: ana and bo in turns of 8 s."""
    return in_turns(*(np.resize(speech(voice, "enroll"), seconds * RATE) for voice in ("ana", "bo")), 8)


class Timings(Ways):
    def __init__(self, recognizer, store, port, options):
        super().__init__(store, port, options.model)
        self.recognizer, self.folder, self.options = recognizer, store.parent, options
        self.lengths = {"24 s": 24, f"{options.minutes} min": 60 * options.minutes}

    def start(self):
        def load():
            with Recognizer(self.store, self.recognizer.config) as recognizer:
                recognizer.refresh()

        row(
            "Start-up", library=load, command=self.command("speakers", "list"),
            socket=self.socket([b""], "identify"), http=self.http("GET speakers"),
        )  # fmt: skip
        row("Prepare", command=self.command("prepare"))

    def people(self):
        store = self.recognizer.store
        row(
            "Record consent",
            library=partial(store.record_consent, "bo", Consent("form")),
            command=self.command("speakers", "consent", "bo", "form"),
            http=self.http("PUT speakers/bo/consent", b'{"method": "form"}'),
        )
        row(
            "List changes", library=store.changes, command=self.command("speakers", "changes"),
            http=self.http("GET changes"),
        )  # fmt: skip
        row(
            "Opt out", once=True, library=partial(store.opt_out, "person 0"),
            command=self.command("speakers", "opt-out", "person 1"),
            http=self.http("POST speakers/person%202/opt-out"),
        )  # fmt: skip
        everyone = [one.name for one in store.speakers()]
        for count in (5, len(everyone)):
            own, other = self.folder / f"{count}.db", self.folder / f"{count}-copy.db"
            with Store(shutil.copy(self.store, own)) as opened:
                opened.remove(*everyone[count:])
                shutil.copy(own, other)
                row(f"Rates of {count} people", command=self.command("rates", store=own))
                row(
                    f"Encrypt {count} people", once=True, library=partial(opened.change_key, KEY),
                    command=self.command("store", "encrypt", store=other, STREAMID_STORE_KEY=KEY),
                )  # fmt: skip
            export, keyed = self.folder / f"{count}.export", partial(self.command, STREAMID_STORE_KEY=KEY)
            row(
                f"Export {count}, encrypted",
                once=True,
                command=keyed("speakers", "export", export, store=own),
            )
            new = self.folder / f"{count}-new.db"
            row(
                f"Import {count}, encrypted",
                once=True,
                command=keyed("speakers", "import", export, store=new),
            )
            retaining = load_config(store={"key": KEY, "retention_days": 30})
            row(f"Open {count}, with retention", library=lambda own=own, c=retaining: Store(own, c).close())

    def enrolment(self):
        anew, flags = {"replace": True, "insist": True}, ("--replace", "--insist")
        for seconds in (24, 200):
            path = write_wav(
                self.folder / "bo.wav", alone := np.resize(speech("bo", "enroll"), seconds * RATE)
            )
            self._enroll(f"Enrol {seconds} s", "bo", path, pcm(alone), flags, anew)
            row(
                f"Verify {seconds} s",
                library=partial(self.recognizer.verify, "bo", path),
                command=self.command("verify", "bo", path),
                socket=self.socket([pcm(alone)], "verify", claim="bo"),
                http=self.http("POST verify", path.read_bytes(), claim="bo"),
            )
            path = write_wav(self.folder / "call.wav", both := conversation(seconds).sum(1))
            self._enroll(
                f"Enrol {seconds} s, without the agent", "caller", path, pcm(both),
                (*flags, "--without", "bo"), anew | {"without": ["bo"]},
            )  # fmt: skip

    def _enroll(self, title, name, path, audio, flags, options):
        row(
            title,
            library=partial(self.recognizer.enroll, name, path, **options),
            command=self.command("enroll", name, path, *flags),
            socket=self.socket([audio], "enroll", name=name, **options),
            http=self.http(f"POST speakers/{name}/recordings", path.read_bytes(), **options),
        )

    def recordings(self):
        for title, seconds in self.lengths.items():
            mono = (stereo := conversation(seconds)).sum(1)
            wav, call = write_wav(self.folder / "a.wav", mono), write_wav(self.folder / "call.wav", stereo)
            self._identify(title, wav, live=(pcm(mono), AudioFormat()))
            identify = self.recognizer.identify_async
            for form, audio in (("bytes", wav.read_bytes()), ("an array", mono)):
                row(
                    f"Identify {title} of {form}, from asyncio",
                    library=lambda a=audio, i=identify: asyncio.run(i(a, sample_rate=RATE)),
                )
            self._identify(f"{title}, a party a channel", call, live=(pcm(stereo), AudioFormat(channels=2)))
            chosen = pcm(stereo), AudioFormat(channels=2, channel=2)
            self._identify(f"{title}, one channel", call, live=chosen, channel=2)
            (raw := self.folder / "a.ulaw").write_bytes(g711(mono[::2]))
            self._identify(f"{title}, headerless", raw, live=(raw.read_bytes(), AudioFormat(8000, "mulaw")))
            tracks = encode_tracks(self.folder / "a.mka", [[(0, mono)]] * 2, "flac", RATE)
            self._identify(f"{title}, second track", tracks, audio_track=2)
            part = encode(joined := self.folder / "a.mp3", mono[: 8 * RATE], "libmp3lame", RATE).read_bytes()
            joined.write_bytes((part[:20_000] + bytes(500) + part[20_500:]) * (seconds // 8))
            self._identify(f"{title}, joined and damaged", joined)

    def _identify(self, title, path, live=None, **options):
        flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
        row(
            f"Identify {title}",
            library=partial(self.recognizer.identify, path, **options),
            command=self.command("identify", path, *flags),
            http=self.http("POST identify", path.read_bytes(), file=path.name, **options),
            **{"socket": self.socket([live[0]], "identify", live[1])} if live else {},
        )

    def files(self):
        for count in (20, 30 * self.options.minutes):
            recordings, corpus = stream_audio(count, 3), self.folder / f"corpus{count}"
            paths = [
                write_wav(corpus / f"{n % 10}/{n}.wav", np.frombuffer(audio, "<i2") / 32768)
                for n, audio in enumerate(recordings)
            ]
            uploads = [self.http("POST identify", path.read_bytes()) for path in paths]
            row(
                f"Identify {count:,} files of 3 s",
                library=lambda paths=paths: list(map(self.recognizer.identify, paths)),
                command=self.command("identify", corpus),
                socket=self.socket(recordings, "identify"),
                http=lambda uploads=uploads: [upload() for upload in uploads],
            )
            row(f"Eval {count:,} files of 3 s", command=self.command("eval", corpus))

    def meetings(self):
        recognizer = self.recognizer
        for title, seconds in self.lengths.items():
            path = write_wav(self.folder / "a.wav", samples := conversation(seconds).sum(1))
            label = partial(self.command, "label", path, "--candidate", "bo")
            stream = partial(self.socket, [pcm(samples)], "label", candidates=["bo"])

            def live(path=path):
                deque(recognizer.play(path, task := Label(["bo"])), 0)
                return task

            def enroll(live=live):
                recognizer.enroll("guest", live().speech_of("Speaker 1").result(), insist=True)

            row(f"Label {title}, live", library=live, command=label("--live"), socket=stream())
            row(
                f"Label {title}, second pass for two",
                library=partial(recognizer.label, path, candidates=["bo"], speakers=2),
                command=label("--speakers", 2),
                socket=stream(commands=[("revise", {"speakers": 2})]),
            )
            named = {"speaker": "Speaker 1", "name": "guest", "enroll": True, "insist": True}
            row(
                f"Label {title}, and enrol a guest", once=True, library=enroll,
                command=label("--enroll", "1=guest", "--insist"), socket=stream(commands=[("name", named)]),
            )  # fmt: skip
            (text := self.folder / "a.json").write_bytes((made := transcripts.meeting(seconds / 3600))[0])
            words = [word for segment in json.loads(made[0])["segments"] for word in segment["words"]]
            row(
                f"Label {title}, with words",
                command=label("--transcript", text),
                socket=stream(
                    commands=[("words", {"words": lot}) for lot in batched(words, 12, strict=False)]
                ),
            )
            turns = [{"start": one.start, "end": one.end, "speaker": one.speaker} for one in made[1]]
            body = json.dumps({"format": "srt", "transcript": text.read_text(), "turns": turns}).encode()
            row(
                f"Write the transcript of {title}",
                library=lambda made=made: deque(file_lines("srt", made[1], read_transcript(made[0])), 0),
                http=self.http("POST transcript", body),
            )
            if self.options.segmenter:
                row(f"Label {title}, with a segmenter", command=label("--segmenter", self.options.segmenter))

    def calls(self):
        gateway = Gateway(f"ws://{self.address}", self.token, audiosocket_port=AUDIOSOCKET_PORT)
        for title, seconds in self.lengths.items():
            path = write_wav(self.folder / "call.wav", np.resize(speech("bo", "enroll"), seconds * RATE))
            encoded = {codec: packets(path, codec) for codec in {one.codec for one in CARRIERS.values()}}
            for name, carrier in CARRIERS.items():

                def call(carrier=carrier, audio=encoded[carrier.codec]):
                    replay = Replay([Call(carrier({}), audio, real_time=False)])
                    asyncio.run(replay.run(gateway))
                    assert not replay.figures()["faults"]

                row(f"Call, {name}, {title}", socket=call)
            self._in_mid_call(title, encoded[Twilio.codec])
        row("List calls", http=self.http("GET calls"))
        row("Issue a call's token", http=self.http("POST calls/c/token"))

    def _in_mid_call(self, title, audio):
        """What an application waits for, once the caller has said so much."""
        Prompter(self.recognizer).enroll("digits", takes_of("ana"), replace=True)
        carrier = Twilio({"mode": "verify", "call": "c"})

        async def send(lot, first):
            for number, packet in enumerate(lot, first):
                await line.send(carrier.audio(number, packet))

        def prompt():
            digits = json.loads(self.http("POST calls/c/prompt", name="digits")())["digits"]
            reply = g711(np.pad(said("ana", digits), (0, 4 * 8000)))
            runner.run(send([reply[at : at + 160] for at in range(0, len(reply), 160)], len(audio) + 1))
            assert json.loads(self.http("POST calls/c/claim", name="digits", wait=30)())["final"]

        async def ring():
            url, headers = f"ws://{self.address}{carrier.path()}", carrier.headers(self.token, None, "")
            line = await connect(url, additional_headers=headers, proxy=None)
            for message in carrier.opening():
                await line.send(message)
            return line

        with asyncio.Runner() as runner:
            line = runner.run(ring())
            runner.run(send(audio, 1))
            runner.run(_answered(line))
            row(
                f"Claim after {title}", once=True, http=self.http("POST calls/c/claim", name="bo", again=True)
            )
            row(f"Prompt and verdict after {title}", once=True, http=prompt)
            runner.run(line.close())

    def assistants(self):
        """An `Attributor` does all the work of the plug-ins for pipecat and LiveKit."""

        async def speech_to_text(reader, writer):
            while (await async_read_event(reader)).type != "audio-stop":
                pass
            await async_write_event(Transcript("lights on").event(), writer)
            writer.close()

        async def proxy(stack, recognizer):
            service = await stack.enter_async_context(await asyncio.start_server(speech_to_text, "127.0.0.1"))
            listening = Proxy(f"tcp://127.0.0.1:{service.sockets[0].getsockname()[1]}").listening
            return f"tcp://127.0.0.1:{await stack.enter_async_context(listening(recognizer, '127.0.0.1', 0))}"

        async def attribute(recognizer, audio):
            (attributor := Attributor(recognizer, None)).hear(audio, RATE, 1)
            assert (await attributor.attribute()).speaker == "bo"

        for preset in ("default", "personal"):
            config, stack = load_config(preset, recognition={"pretrained": self.model}), AsyncExitStack()
            with Recognizer(self.folder / "home.db", config) as home, asyncio.Runner() as runner:
                for name in ("ana", "bo"):
                    home.enroll(name, DEMO_VOICES / name / "enroll.opus")
                address = runner.run(proxy(stack, home))
                for seconds in (3, 60):
                    path = write_wav(self.folder / "a.wav", np.resize(speech("bo", "turn2"), seconds * RATE))
                    audio = pcm(np.resize(speech("bo", "turn2"), seconds * RATE))
                    row(
                        f"Name a transcript of {seconds} s, `{preset}`",
                        library=lambda h=home, a=audio, r=runner: r.run(attribute(h, a)),
                        socket=lambda a=address, p=path, r=runner: r.run(transcribe(a, str(p))),
                    )
                runner.run(stack.aclose())


async def _answered(line):
    await (await line.ping())


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default, all")
    parser.add_argument("--model", help="a pretrained model")
    parser.add_argument("--segmenter", help="also label with this one")
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--minutes", type=int, default=6, help="of a large input")
    options = parser.parse_args(words)
    os.environ["STREAMID_TOKEN"] = secrets.token_hex(16)
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder, receiving_webhooks() as webhook:
        with Recognizer(store := Path(folder, "a.db")) as recognizer:
            enroll_synthetic(recognizer, options.people - 1)
            recognizer.enroll("bo", DEMO_VOICES / "bo/enroll.opus", insist=True)
        settings = f"max_failed_claims = 10000\n[server.audiosocket]\nport = {AUDIOSOCKET_PORT}{webhook}"
        with Recognizer(store, load_config(recognition={"pretrained": options.model})) as recognizer:
            row(f"First start, {options.people} people", once=True, library=recognizer.warm_up)
            with server(store, "default", 0, settings, model=options.model) as port:
                timings = Timings(recognizer, store, port, options)
                for section in options.sections or SECTIONS:
                    getattr(timings, section)()


if __name__ == "__main__":
    main()
