import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.agents.graphs.format import MAX_FILE_BYTES, read_graph
from objnav.agents.graphs.player import OBJECTNAV_PROBE, GraphPlayer
from objnav.agents.graphs.program import compile_graph
from objnav.core.errors import InputError
from objnav.serving.server.agentcanvas.nodeset import Nodeset
from objnav.serving.wire.manifest import Function
from tests.agents.graphs.helpers import node_of, probe_document, save, unwire, wire
from tests.support import OBJECTNAV, R2R


def functions(task=OBJECTNAV):
    return [Function.from_json(function) for function in Nodeset(task.definition).manifest()["functions"]]


def configured(name, **config):
    return lambda document: node_of(document, name)["config"].update(config)


def rewired(pair):
    return lambda document: (unwire(document, pair.split()[1]), wire(document, pair))


FAULTS = {
    "Node parse: Unknown node type 'textParser'. Did you mean 'textParse'?": lambda document: node_of(
        document, "parse"
    ).update(type="textParser"),
    "Unknown node 'pars'. Did you mean 'parse'?": rewired("pars.index step.action"),
    "Unknown output 'indx'. Did you mean 'index'?": rewired("parse.indx step.action"),
    "Unknown input 'act'": rewired("parse.index step.act"),
    "result has no outputs": rewired("result.value step.action"),
    "look.rgb -> parse.text: it gives IMAGE to an input that takes TEXT": rewired("look.rgb parse.text"),
    "choose.response feeds that input already": lambda d: wire(d, "caption.response parse.text"),
    "Input step.action: it is required": lambda d: unwire(d, "step.action"),
    "Input loop.init_object_category: it is required": lambda d: unwire(d, "loop.init_object_category"),
    "loop.iterout_rgb is absent in the first round": lambda d: unwire(d, "loop.iterout_rgb"),
    "Cycle choose -> parse -> remember -> choose": rewired("remember.history choose.history"),
    "a reset would wipe": lambda d: (
        d["nodes"].append({"id": "anew", "type": "env_objnav__reset"}),
        wire(d, "again.final_stop anew.trigger"),
    ),
    "one iterIn and one iterOut, not 1 and 0": lambda d: d["nodes"].remove(node_of(d, "again")),
    "pairedWith of loop must be 'again'": configured("loop", pairedWith="parse"),
    "no edges lead from loop to again": lambda d: (
        configured("again", ports=[])(d),
        d.update(nodes=[node_of(d, name) for name in ("reset", "loop", "again")], edges=d["edges"][:1]),
    ),
    "Unknown template field 'goal'": configured("choose", template="Find {goal}"),
    "config.temperature must be a number from 0 to 2, not 3": configured("choose", temperature=3),
    "config.template is wrong or missing: Expected `str`, got `int`": configured("choose", template=3),
    "config.temperature must be a number from 0 to 2, not 'hot'": configured("choose", temperature="hot"),
    "Unknown default 'JUMP'": configured("parse", default="JUMP"),
    "choices must be different words": configured("parse", choices="STOP,,stop"),
    "Unknown mode 'regex'": configured("parse", mode="regex"),
    "Unknown depth 'meters'. Did you mean 'metres'?": configured("look", depth="meters"),
    "two nodes have the id 'reset'": lambda d: d["nodes"].append(d["nodes"][0]),
    "missing required field `source` - at `$.edges[0]`": lambda d: d["edges"][0].pop("source"),
    "step_budget must be a whole number": lambda d: d.update(step_budget=0),
    "format 2, and this objnav reads 1. Upgrade objnav": lambda d: d.update(format_version=2),
}


def refusal(document, folder):
    with pytest.raises(InputError) as raised:
        compile_graph(read_graph(folder / save(document, folder)), functions())
    return str(raised.value)


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message, tmp_path):
    document = probe_document()
    FAULTS[message](document)
    assert message in refusal(document, tmp_path)


def test_several_faults_are_listed_together(tmp_path):
    document = probe_document()
    configured("parse", default="JUMP")(document)
    wire(document, "look.rgbd caption.image")
    assert len(refusal(document, tmp_path).splitlines()) == 3


def test_the_probe_suits_both_servers_and_a_file_only_its_own(model):
    probe, file = (GraphPlayer(spec, model="other") for spec in ("probe", str(OBJECTNAV_PROBE)))
    probe.check(functions(), OBJECTNAV)
    probe.check(functions(R2R), R2R)
    with pytest.raises(InputError, match="Did you mean 'env_habitat__step_discrete'"):
        file.check(functions(R2R), R2R)
    assert (probe.name, probe.details["model"]) == ("probe", "other")
    assert probe.details["sha256"] != file.details["sha256"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read the graph"),
        (b"{", "not valid JSON"),
        (b"\xff\x00\xfe", "not valid JSON"),
        (b"[]", "not a usable graph: Expected `object`, got `array`"),
        (b" " * (MAX_FILE_BYTES + 1), "larger than a graph may be"),
    ],
    ids=["missing", "torn", "binary", "list", "huge"],
)
def test_a_file_that_is_no_graph_is_refused_by_name(tmp_path, content, message):
    path = tmp_path / "mine.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        GraphPlayer(str(path), model=None)
    assert "mine.json" in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(tmp_path, encoding):
    path = tmp_path / "mine.json"
    path.write_bytes(OBJECTNAV_PROBE.read_text().replace("\n", "\r\n").encode(encoding))
    assert read_graph(path).edges == read_graph(OBJECTNAV_PROBE).edges


def slots(value):
    """Every (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(range(len(slots(probe_document())))), JSON_VALUES)
def test_any_changed_value_compiles_or_is_refused_in_words(tmp_path_factory, slot, value):
    document, folder = probe_document(), tmp_path_factory.getbasetemp()
    container, key = slots(document)[slot]
    container[key] = value
    try:
        program = compile_graph(read_graph(folder / save(document, folder)), functions())
    except InputError as error:
        assert "graph" in str(error)
    else:
        assert len([*program.before, *program.body, *program.after]) == len(document["nodes"]) - 2
