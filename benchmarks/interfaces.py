"""Times each feature through each interface, on small and large inputs. Part of `python -m benchmarks`."""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

from benchmarks.calls import server
from benchmarks.voices import RATE, enroll_synthetic, stream_audio
from clients.replay.audio import packets
from clients.replay.carriers import CARRIERS
from clients.replay.dial import Call, Gateway
from clients.replay.run import Replay
from streamid import Label, Recognizer, connect, load_config
from streamid.engine.warmup import DEMO_VOICES

AUDIOSOCKET_PORT = 8792


def row(title, runs, **ways):
    """The median of each way. A way that returns a number has measured its peak memory."""
    cells, megabytes = dict.fromkeys(("library", "command", "websocket"), "-"), "-"
    for name, work in ways.items():
        times = []
        for _ in range(runs):
            began = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - began)
        cells[name] = f"{statistics.median(times):.3f}"
        megabytes = str(result) if name == "command" else megabytes
    print("|", " | ".join([title, *cells.values(), megabytes]), "|", flush=True)


def write_wav(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(audio)
    return path


class Timings:
    def __init__(self, folder, recognizer, port):
        self.folder, self.recognizer, self.url = folder, recognizer, f"ws://127.0.0.1:{port}"
        self.model = recognizer.config.recognition.pretrained
        self.sizes = 2 if self.model else 3

    def command(self, *words):
        def work():
            # Started by a small program, since a child's peak memory begins at its parent's.
            line = [sys.executable, "-m", "streamid", *words, "--store", self.folder / "a.db"]
            line += ["--model", self.model] if self.model else []
            measure = (
                "import resource as r, subprocess as s, sys; "
                "s.check_call(sys.argv[1:], stdout=s.DEVNULL, stderr=s.DEVNULL);"
                "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> 10)"
            )
            return int(subprocess.check_output([sys.executable, "-S", "-c", measure, *line]))

        return work

    def websocket(self, recordings, mode, **start):
        async def send(audio):
            async with (
                connect(f"{self.url}/v1/stream", mode, **start) as stream,
                asyncio.TaskGroup() as tasks,
            ):

                async def speak():
                    await stream.send(audio)
                    await stream.finish()

                tasks.create_task(speak())
                async for _ in stream:
                    pass

        async def send_each():
            for audio in recordings:
                await send(audio)

        return lambda: asyncio.run(send_each())

    def start_up(self):
        def load():
            with Recognizer(self.folder / "a.db", self.recognizer.config) as recognizer:
                recognizer.refresh()

        row(
            "Start-up",
            5,
            library=load,
            command=self.command("speakers", "list"),
            websocket=self.websocket([b""], "identify"),
        )

    def enrol_and_verify(self):
        (clip,) = self.recognizer.speech_in(DEMO_VOICES / "bo/enroll.opus")
        for title, repeats, runs in (("20 s", 1, 5), ("200 s", 10, 3)):
            path = write_wav(self.folder / "bo.wav", audio := clip.samples.tobytes() * repeats)
            row(
                f"Enrol {title}",
                runs,
                library=lambda path=path: self.recognizer.enroll("bo", path, replace=True, insist=True),
                command=self.command("enroll", "bo", path, "--replace", "--insist"),
                websocket=self.websocket([audio], "enroll", name="bo", replace=True, insist=True),
            )
            row(
                f"Verify {title}",
                runs,
                library=lambda path=path: self.recognizer.verify("bo", path),
                command=self.command("verify", "bo", path),
                websocket=self.websocket([audio], "verify", claim="bo"),
            )

    def identify_and_label(self):
        for title, seconds, runs in (("10 s", 10, 5), ("6 min", 360, 1), ("60 min", 3600, 1))[: self.sizes]:
            path = write_wav(self.folder / "a.wav", audio := stream_audio(1, seconds)[0])
            row(
                f"Identify {title}",
                runs,
                library=lambda path=path: self.recognizer.identify(path),
                command=self.command("identify", path),
                websocket=self.websocket([audio], "identify"),
            )
            row(
                f"Label {title}",
                runs,
                library=lambda path=path: list(self.recognizer.play(path, Label())),
                command=self.command("label", path, "--format", "rttm"),
                websocket=self.websocket([audio], "label"),
            )

    def many_files(self):
        for count in (100, 1000):
            recordings, corpus = stream_audio(count, 3), self.folder / f"corpus{count}"
            paths = [write_wav(corpus / f"{n % 10}/{n}.wav", audio) for n, audio in enumerate(recordings)]
            row(
                f"Identify {count:,} files of 3 s",
                1,
                library=lambda paths=paths: list(map(self.recognizer.identify, paths)),
                command=self.command("identify", corpus),
                websocket=self.websocket(recordings, "identify"),
            )
            row(f"Eval {count:,} files of 3 s", 1, command=self.command("eval", corpus))

    def carriers(self):
        gateway = Gateway(self.url, None, None, None, AUDIOSOCKET_PORT)
        for title, seconds in (("10 s", 10), ("6 min", 360)):
            path = write_wav(self.folder / "call.wav", stream_audio(1, seconds)[0])
            for name, carrier in CARRIERS.items():

                def call(carrier=carrier, audio=packets(path, carrier.codec)):  # noqa: B008
                    replay = Replay([Call(carrier({}), audio, "", 0, real_time=False)])
                    asyncio.run(replay.run(gateway))
                    assert not replay.figures()["faults"]

                row(f"Call, {name}, {title}", 1, websocket=call)


def main(model=None, people=100):
    os.environ.pop("STREAMID_TOKEN", None)
    print("| Seconds for | Library | Command | Websocket | Command's MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        with Recognizer(store := Path(folder, "a.db")) as recognizer:
            enroll_synthetic(recognizer, people)
        audiosocket = f"[server.audiosocket]\nport = {AUDIOSOCKET_PORT}"
        with Recognizer(store, load_config(recognition={"pretrained": model})) as recognizer:
            row(f"First start, {people} people", 1, library=recognizer.warm_up)
            with server(store, "default", 0, audiosocket, model=model) as port:
                timings = Timings(Path(folder), recognizer, port)
                timings.start_up()
                timings.enrol_and_verify()
                timings.identify_and_label()
                if not model:
                    timings.many_files()
                    timings.carriers()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a pretrained model; it gets the shorter inputs")
    parser.add_argument("--people", type=int, default=100)
    main(**vars(parser.parse_args()))
