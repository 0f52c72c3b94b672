"""Building graphs. Each kind of work has a second row in a far larger graph, which should cost the same."""

# It follows `CORE_SETUP`. Between batches, `settle` puts back what the batch used, apart from the large graphs.
GRAPH_SETUP = """
from cuda.core.graph import GraphDefinition

class Hub:
    def __init__(self, edges):
        definition = GraphDefinition()
        self.node = definition.empty()
        self.node.pred.update([definition.empty() for _ in range(edges)])
        self.spares = [definition.empty() for _ in range(1_000)]  # More than a batch takes.
        self.unused = self.spares.copy()

    def settle(self):
        for node in self.spares[len(self.unused):]:
            self.node.pred.discard(node)
        self.unused = self.spares.copy()

def settle():
    global builder
    builder.close()
    builder, chain[0] = device.create_graph_builder().begin_building(), GraphDefinition()
    hub.settle()
    large_hub.settle()

builder, large_builder = (device.create_graph_builder().begin_building() for _ in range(2))
chain, large_chain, hub, large_hub = [GraphDefinition()], [GraphDefinition()], Hub(3_000), Hub(30_000)
for _ in range(100_000):
    launch(large_builder, config, four, x, y, a, n)
    large_chain.append(large_chain.pop().launch(config, four, x, y, a, n))
"""
# A row's name, its statement, and the least that NVIDIA's cost divided by ours should be.
GRAPH_CALLS = [
    ("capture a launch", "launch(builder, config, four, x, y, a, n)", 1.0),
    ("capture a launch, after 100,000", "launch(large_builder, config, four, x, y, a, n)", 1.0),
    ("add a kernel node", "chain.append(chain.pop().launch(config, four, x, y, a, n))", 1.3),
    ("add a kernel node, after 100,000", "large_chain.append(large_chain.pop().launch(config, four, x, y, a, n))", 1.3),
    ("pred.add, with 3,000 edges", "hub.node.pred.add(hub.unused.pop())", 1.0),
    ("pred.add, with 30,000 edges", "large_hub.node.pred.add(large_hub.unused.pop())", 1.0),
]
