"""A model is written out in the same order under any hash seed."""

import os
import subprocess
import sys

SCRIPT = '''
from exactbayes.inference.grounding.aggregates import SliceSummaries
from exactbayes.inference.grounding.grounder import Grounder
from exactbayes.inference.grounding.supports import VariableRanges
from exactbayes.model.model import assumed
from exactbayes.language.problem import read

*_, find = read("""
assume 0 < a < 1 and 0 < b < 1
u[i] ~ Bernoulli(a); v[i] ~ Bernoulli(b); w[i] ~ Bernoulli(a b)
z[1] ~ Bernoulli(1/2); z[i] ~ Bernoulli((z[i-1] + u[i] + v[i] + w[i])/4)
observe u[7] = 1 and v[8] = 0 and w[9] = 1 and sum(u[4..5] * v[4..5] * w[4..5]) = 1 and z[3] = 1
find P(z[2] = 1)
""")
grounder = Grounder(VariableRanges(find.model, assumed(find.model)), lambda expression: None)
grounder.summarize = SliceSummaries(grounder).placeholder
grounder.observe(find.observations)
grounder.drain()
print(grounder.ranges.facts.conditions, [(node.own, node.mentions) for node in grounder.network.nodes])
'''


def test_the_nodes_and_their_parents_keep_their_order():
    command = [sys.executable, "-c", SCRIPT]
    outputs = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": s}, timeout=120) for s in "123"}
    assert len(outputs) == 1
