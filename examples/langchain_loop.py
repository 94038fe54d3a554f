"""askdir's guarded tools, bound to a LangChain model. Needs the package langchain-openai.

ASKDIR_BASE_URL=http://localhost:11434/v1 ASKDIR_MODEL=llama3.1 python examples/langchain_loop.py data "QUESTION"
"""

import os
import sys

from langchain_openai import ChatOpenAI

from askdir.agent import Toolbox, builtin_tools
from askdir.ingest import ingest

folder, question = sys.argv[1:]
toolbox = Toolbox(builtin_tools(ingest(folder)))
model = ChatOpenAI(
    base_url=os.environ["ASKDIR_BASE_URL"],
    model=os.environ.get("ASKDIR_MODEL", "auto"),
    api_key=os.environ.get("ASKDIR_API_KEY") or "none",
).bind_tools(toolbox.schemas)

messages = [{"role": "user", "content": question}]
for _ in range(6):
    reply = model.invoke(messages)
    # LangChain sets calls with broken arguments aside. They too need a result, from which the model can mend them.
    calls = [*reply.tool_calls, *reply.invalid_tool_calls]
    if not calls:
        print(reply.text)
        break
    messages += [reply, *map(toolbox.message, calls)]
else:
    sys.exit("The model gave no answer in six rounds.")
