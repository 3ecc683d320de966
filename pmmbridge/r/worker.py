"""The process that holds R. It runs as a script, on a Python that needs only rpy2.

R gets a process of its own because it breaks if pandas or xgboost is loaded first, and so that
its crash is not the caller's. Requests and answers are pickles, on standard input and output.
"""

import os
import pickle
import sys
from array import array
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO


def main(arguments: list[str]) -> None:
    """Start R with the options among `arguments`, source the rest, and answer requests."""
    # R reads and prints on the standard streams, so the conversation moves off them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[tuple[str, dict[str, Any]]] = SimpleQueue()
    Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    from rpy2 import rinterface as r

    options = [argument for argument in arguments if argument.startswith("--")]
    r.embedded.set_initoptions(("pmmbridge", "--quiet", *options))
    r.initr(interactive=False)
    for script in (argument for argument in arguments if argument not in options):
        r.baseenv["source"](script)
    while True:
        name, values = requests.get()
        answer = r.globalenv["serve"](name, _to_r(r, values))
        pickle.dump(_from_r(r, answer), outgoing)
        outgoing.flush()


def _listen(incoming: BinaryIO, requests: SimpleQueue[Any]) -> None:
    """Pass requests on, and end the process when the caller is gone, even if R is busy."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(0)


def _to_r(r: Any, value: Any) -> Any:
    if isinstance(value, dict):
        items = r.ListSexpVector([_to_r(r, item) for item in value.values()])
        items.names = r.StrSexpVector(list(value))
        return items
    if isinstance(value, bytes):
        return r.FloatSexpVector.from_memoryview(memoryview(value).cast("d"))
    if isinstance(value, int):
        return r.IntSexpVector([value])
    return r.StrSexpVector([value] if isinstance(value, str) else value)


def _from_r(r: Any, value: Any) -> Any:
    if value.typeof == r.RTYPES.VECSXP:
        return {name: _from_r(r, item) for name, item in zip(value.names, value, strict=True)}
    if value.typeof == r.RTYPES.STRSXP:
        return list(value)
    if value.typeof == r.RTYPES.NILSXP:
        return None
    numbers = array("d" if value.typeof == r.RTYPES.REALSXP else "i")
    if len(value):
        numbers.frombytes(value.memoryview().tobytes())
    return numbers


if __name__ == "__main__":
    main(sys.argv[1:])
