"""One guarded call through LlamaIndex's predict_and_call, on the configured endpoint or the embedded model.

python examples/llamaindex_call.py data "Use the calculator: what is 150 * 4?"
"""

import sys

from askdir.agent import Agent
from askdir.ingest import ingest

folder, question = sys.argv[1:]
agent = Agent(ingest(folder))
print(agent.llm.predict_and_call(agent.worker.tools, question, error_on_no_tool_call=False))
