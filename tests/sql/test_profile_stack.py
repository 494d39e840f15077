"""profile_stack: a callsite's functions and mappings as JSON arrays."""

import json

from support import db, hosts
from support.perfdata import PerfData

SAMPLED = """SELECT functions, mappings, sum(samples) FROM profile_sample
             JOIN profile_stack USING (callsite_id) WHERE event = ? GROUP BY 1, 2"""


def test_stacks_are_innermost_first(open_trace, tmp_path):
    rows = open_trace(hosts.write_shop(tmp_path)).rows(SAMPLED, "cycles")
    assert {tuple(json.loads(functions)): count for functions, _, count in rows} == {
        ("scan", "parse", "main"): 120,
        ("shop::draw", "main"): 50,
        ("parse", "main"): 20,
        (hosts.MARKUP, "main"): 10,
    }
    assert {name for _, mappings, _ in rows for name in json.loads(mappings)} == {"/opt/shop/shop"}


def test_a_frame_with_no_name_or_mapping(open_trace):
    trace = PerfData()
    trace.sample(0x1000)
    stacks = open_trace(trace).rows("SELECT functions, mappings FROM profile_stack")
    assert stacks == [('["[unknown]"]', "[null]")]


def test_a_pprof_stack_has_its_inlined_functions(open_trace):
    trace = open_trace(db.TESTDATA / "pprof/cpu.pb")
    leaves = """SELECT functions ->> 0, sum(weight) FROM profile_sample
                JOIN profile_stack USING (callsite_id) WHERE event = 'cpu' GROUP BY 1"""
    own = """SELECT name, self_weight FROM profile_function(NULL, ?)
             WHERE event = 'cpu' AND self_weight"""
    assert dict(trace.rows(leaves)) == dict(trace.rows(own, 1)) != dict(trace.rows(own, 0))
