"""A hand-written loop on the openai SDK, over askdir's guarded tools.

ASKDIR_BASE_URL=http://localhost:11434/v1 ASKDIR_MODEL=llama3.1 python examples/openai_loop.py data "QUESTION"
"""

import os
import sys

from openai import OpenAI

from askdir.agent import Toolbox, builtin_tools
from askdir.ingest import ingest

folder, question = sys.argv[1:]
toolbox = Toolbox(builtin_tools(ingest(folder)))
client = OpenAI(base_url=os.environ["ASKDIR_BASE_URL"], api_key=os.environ.get("ASKDIR_API_KEY") or "none")

messages = [{"role": "user", "content": question}]
for _ in range(6):
    completion = client.chat.completions.create(
        model=os.environ.get("ASKDIR_MODEL", "auto"), messages=messages, tools=toolbox.schemas
    )
    reply = completion.choices[0].message
    if not reply.tool_calls:
        print(reply.content)
        break
    messages += [reply, *map(toolbox.message, reply.tool_calls)]
else:
    sys.exit("The model gave no answer in six rounds.")
