"""The replayer's command line."""

import argparse
import json
import os
import sys
from itertools import cycle, islice
from pathlib import Path

import av
from websockets.exceptions import WebSocketException

from clients.replay.audio import PACKET_SECONDS, packets
from clients.replay.carriers import CARRIERS
from clients.replay.dial import Call, Gateway
from clients.replay.run import Replay

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m clients.replay",
        description="Play recordings to a gateway as calls. Prints events, then one line of figures.",
        epilog="Credentials come from the environment: STREAMID_TOKEN; STREAMID_EVENTS_TOKEN, if that one "
        "cannot read events; CARRIER_SECRET, to sign as Twilio or Vonage does.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="calls take these in turn")
    add("--url", default="ws://127.0.0.1:8765")
    add("--public-url", help="the address that Twilio's signature covers, if it is not --url")
    add("--carrier", choices=CARRIERS, default="twilio")
    add("--audiosocket-port", type=int, default=Gateway.audiosocket_port)
    add("--claim", metavar="NAME")
    add("--enroll", metavar="NAME")
    add("--consent", metavar="HOW", help="how the caller agreed to be enrolled")
    add("--parameter", action="append", default=[], metavar="KEY=VALUE", help="any other call parameter")
    add("--keys", default="", metavar="DIGITS", help="pressed in mid-call; end a claim with #")
    add("--keys-at", type=float, default=5.0, metavar="SECONDS")
    add("--calls", type=int, help="at once; by default, one for each file")
    add("--seconds", type=float, help="loop or cut each recording to this length")
    add("--ramp", type=float, default=0.0, metavar="SECONDS", help="spread the calls' starts over this long")
    add("--fast", action="store_true", help="do not keep to real time")
    add("--quiet", action="store_true", help="print only the figures")
    options = parser.parse_args(words)
    if any(value is not None and not 0 < value < 1e6 for value in (options.calls, options.seconds)):
        parser.error("--calls and --seconds must be positive")
    return options


def plan(options: argparse.Namespace) -> list[Call]:
    carrier = CARRIERS[options.carrier]
    given = {"claim": options.claim, "enroll": options.enroll, "consent": options.consent} | dict(
        p.partition("=")[::2] for p in options.parameter
    )
    parameters = {key: value for key, value in given.items() if value}
    if options.carrier == "audiosocket" and parameters:
        raise ValueError("AudioSocket carries no parameters; set them in the gateway's configuration")
    if options.keys:
        carrier().digit("0")
    count = options.calls or len(options.files)
    if count > 1 and "call" in parameters:
        raise ValueError("the parameter `call` can name only one call")
    recordings = [packets(path, carrier.codec) for path in options.files[:count]]
    if options.seconds:
        length = round(options.seconds / PACKET_SECONDS)
        recordings = [list(islice(cycle(own[:-1] or own), length)) for own in recordings]
    return [
        Call(carrier(parameters), own, options.keys, options.keys_at, real_time=not options.fast)
        for own in islice(cycle(recordings), count)
    ]


def main(words: list[str]) -> int:
    """1 if a call was refused or ended by a fault; 2 for bad input."""
    options, secrets = parse(words), os.environ
    gateway = Gateway(
        options.url, secrets.get("STREAMID_TOKEN"), secrets.get("CARRIER_SECRET"), options.public_url,
        options.audiosocket_port,
    )  # fmt: skip
    try:
        calls = plan(options)
        replay = (
            Replay(calls)
            if options.quiet
            else Replay(calls, lambda event: print(json.dumps(event), flush=True))
        )
        run(replay.run(gateway, ramp_seconds=options.ramp, events_token=secrets.get("STREAMID_EVENTS_TOKEN")))
    except (OSError, ValueError, av.FFmpegError, WebSocketException) as error:
        print(f"replay: {error}", file=sys.stderr)
        return 2
    print(json.dumps(figures := replay.figures()))
    return int(bool(figures["faults"]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
