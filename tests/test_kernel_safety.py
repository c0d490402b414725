"""Being installed or loaded never raises in, changes or hangs the user's code."""

import subprocess
import sys

import psutil
import pytest

from .support import until

ODD_OUTPUTS = """
import sys
from IPython.display import HTML, publish_display_data
display(HTML('<![ endif ]><p>SE' + 'EN</p><![x'))
display({'image/png': bytearray(b'PNG')}, raw=True)
display({'text/plain': 5}, raw=True)
display({'text/html': {'a': 1}}, raw=True)
publish_display_data(data={'text/plain': 'by' + 'name'})
class Odd(str):
    def __getitem__(self, index): raise ValueError
    def __len__(self): return 1
_ = sys.stdout.write(Odd('sub' + 'class'))
"""
LOG = """
import logging
logging.basicConfig()
records = []
handler = logging.Handler()
handler.emit = records.append
"""


@pytest.mark.parametrize("is_logged", [False, True])
def test_an_odd_output_is_marked_and_logged_and_the_cell_sees_nothing(kernel, model, is_logged):
    kernel.run(LOG + "logging.getLogger('dsh_aside_jupyter').addHandler(handler)" * is_logged)
    result = kernel.run(ODD_OUTPUTS)
    assert (result.text, len(result.displays)) == ("subclass", 5)
    assert (
        kernel.value("[r.exc_info[0].__name__ for r in records]") == ["TypeError"] * 2 * is_logged
    )
    kernel.run("%btw what?")
    for text in ("SEEN", "[image/png output]", "not be recorded: TypeError]", "byname", "subclass"):
        assert text in model.requests[-1].tail


@pytest.mark.parametrize(
    "stream",
    [
        "class Stream:\n    __slots__ = ()",
        "class Stream:\n    parent_header = property(lambda self: 1 / 0)",
        "class Stream:\n    def __setattr__(self, name, value): raise TypeError",
    ],
)
def test_a_stream_of_the_users_own_keeps_working(kernel, stream):
    kernel.run(
        f"import sys\nwritten = []\n{stream}\n"
        "    def write(self, text): written.append(text)\n"
        "    def flush(self): pass\n"
        # Some versions of IPython cannot wrap such a stream themselves.
        "import contextlib\nget_ipython()._tee = lambda channel: contextlib.nullcontext()\n"
    )
    kernel.run("usual, sys.stdout = sys.stdout, Stream()")
    assert kernel.run("sys.stdout.write(b'bytes'); print('text')").outputs == []
    kernel.run("sys.stdout = usual")
    assert kernel.value("written") == [b"bytes", "text", "\n"]


def test_an_interrupt_passes_through_the_recorder(kernel):
    kernel.run(
        "from dsh_aside_jupyter.notebook.outputs import Outputs\n"
        "def interrupted(*_): raise KeyboardInterrupt\n"
        "Outputs.add_bundle = interrupted"
    )
    assert "KeyboardInterrupt" in kernel.run("display(1)", fails=True).text


def test_html_is_parsed_only_when_its_text_is_wanted(kernel, model):
    kernel.run(
        "from html.parser import HTMLParser\nfrom IPython.display import HTML\n"
        "fed, feed = [], HTMLParser.feed\n"
        "HTMLParser.feed = lambda self, html: (fed.append(html), feed(self, html))"
    )
    kernel.run("HTML('<p>PAR' + 'SED</p>')")
    assert kernel.value("fed") == []
    kernel.run("%btw what?")
    assert "PARSED" in model.requests[-1].tail


def test_loading_leaves_a_question_in_a_string_alone(start_kernel):
    kernel = start_kernel(load=False)
    kernel.run("%load_ext dsh_aside_jupyter\nnote = '''\n%btw what is f(x)?\n%btw (why?\n'''")
    assert kernel.value("note") == "\n%btw what is f(x)?\n%btw (why?\n"


def hosts_running_on(home):
    processes = psutil.process_iter(["cmdline"])
    return [p for p in processes if str(home.path) in " ".join(p.info["cmdline"] or [])]


@pytest.mark.parametrize("earlier", ["pass", "%btw before"])
def test_it_answers_after_the_patching_that_grequests_does(own_home, start_kernel, earlier):
    kernel = start_kernel()
    kernel.run(earlier)
    kernel.run("from gevent import monkey\nmonkey.patch_all(thread=False, select=False)")
    assert kernel.run("%btw hello").markdown.endswith("Scripted reply.")
    assert len(own_home.hosts()) == 1
    own_home.stop_host()
    until(lambda: not hosts_running_on(own_home))


def test_it_refuses_at_once_after_gevent_has_patched_select(own_home, start_kernel):
    kernel = start_kernel()
    kernel.run("from gevent import monkey\nmonkey.patch_all(thread=False)")
    for cell in ("%btw hello", "%dsh hello", "dsh.current_session()"):
        assert "gevent has replaced" in kernel.run(cell, fails=True).text
    assert not hosts_running_on(own_home)


FULLY_PATCHED = """
import dsh_aside_jupyter as dsh
from gevent import monkey
{earlier}
monkey.patch_all()
try:
    {asking}.btw("hello").result()
except dsh.HostUnavailable as error:
    print(error)
"""


# In a script, because ipykernel 7 itself stops answering once its threads are patched.
@pytest.mark.parametrize(
    ("earlier", "asking"), [("", "dsh.current_session()"), ("s = dsh.current_session()", "s")]
)
def test_it_refuses_at_once_after_gevent_has_patched_threads(own_home, tmp_path, earlier, asking):
    command = [sys.executable, "-c", FULLY_PATCHED.format(earlier=earlier, asking=asking)]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60)
    assert "gevent has replaced" in printed
    own_home.stop_host()
    until(lambda: not hosts_running_on(own_home))


def debug(kernel, command, **arguments):
    content = {"type": "request", "seq": 1, "command": command, "arguments": arguments}
    kernel.client.control_channel.send(kernel.client.session.msg("debug_request", content))
    reply = kernel.client.get_control_msg(timeout=60)["content"]
    assert reply["success"], reply
    return reply.get("body")


ASK_WHEN_TOLD = """
from dsh_aside_jupyter.host import loop
session, x = dsh.current_session(), [6 * 7]
def ask(*_):
    loop.soon(lambda: session.btw('at the break' + 'point, @x'))
get_ipython().kernel.control_handlers['dsh_aside'] = ask
"""


def test_a_question_at_a_breakpoint_is_answered(own_home, start_kernel, model):
    kernel = start_kernel()
    kernel.run(ASK_WHEN_TOLD)
    # Starting it again takes the worker threads.
    own_home.stop_host()
    debug(kernel, "initialize", adapterID="test", pathFormat="path")
    debug(kernel, "attach")
    path = debug(kernel, "dumpCell", code=(cell := "a = 1\nb = 2"))["sourcePath"]
    debug(kernel, "setBreakpoints", source={"path": path}, breakpoints=[{"line": 2}])
    debug(kernel, "configurationDone")
    running = kernel.start(cell)
    while (event := kernel.next_message()["content"]).get("event") != "stopped":
        continue
    kernel.control({})
    until(lambda: model.requests, 60)
    assert "[42]" in model.request("at the breakpoint").tail
    debug(kernel, "continue", threadId=event["body"]["threadId"])
    assert kernel.finish(running).status == "ok"


EXITING = """
import atexit, threading
import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop

connection = dsh.connect()._host.connection
gave_up = threading.Event()
loop.soon(connection.failed.connect, lambda error: gave_up.set())

@atexit.register
def stop_the_host():
    connection.launcher.host.stop_all()
    assert gave_up.wait(10)
"""


def test_a_host_that_stops_as_a_script_exits_is_let_go_in_silence(own_home, tmp_path):
    command = [sys.executable, "-c", EXITING]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr == ""
