"""An agent adds up a table with bash and Python. A script stands in for the model, so it needs no key and no network:

    inspect eval task.py
    inspect eval task.py -T scripted=false --model PROVIDER/MODEL
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import bash, python
from inspect_ai.util import sandbox

ORDERS = "region,cents\nnorth,1250\nsouth,300\nnorth,499\nsouth,75\n"
ADD_UP = """import csv
total = sum(int(row["cents"]) for row in csv.DictReader(open("orders.csv")) if row["region"] == "{region}")
print(total)
open("answer.txt", "w").write(f"{region} {{total}}")
"""


@task
def orders(scripted: bool = True) -> Task:
    return Task(
        dataset=[
            Sample(
                id=region,
                input=f"Add up the cents of one region in orders.csv, and write 'REGION TOTAL' to answer.txt. The region is {region}",
                target=f"{region} {total}",
                files={"orders.csv": ORDERS},
            )
            for region, total in [("north", 1749), ("south", 375)]
        ],
        solver=[use_tools(bash(timeout=60), python(timeout=60)), generate()],
        scorer=answer_file(),
        model=get_model("mockllm/model", custom_outputs=next_move) if scripted else None,
        sandbox="fanseal",  # the one line that differs from Inspect's own sandboxes
    )


@scorer(metrics=[accuracy()])
def answer_file() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        answer = (await sandbox().exec(["cat", "answer.txt"])).stdout.strip()
        return Score(value=CORRECT if answer == target.text else INCORRECT, answer=answer)

    return score


def next_move(messages: list[ChatMessage], *_: object) -> ModelOutput:
    """It starts with a wrong file name, and for the south it counts the orders in place of adding them."""
    region = messages[0].text.split()[-1]
    last = ADD_UP.format(region=region)
    moves = [
        ("bash", {"command": "head -n 2 order.csv"}),
        ("bash", {"command": "ls && head -n 2 orders.csv"}),
        ("python", {"code": last.replace('int(row["cents"])', "1") if region == "south" else last}),
    ]
    turn = sum(message.role == "assistant" for message in messages)
    if turn < len(moves):
        output = ModelOutput.for_tool_call("mockllm", *moves[turn], tool_call_id=f"call-{turn}")
    else:
        output = ModelOutput.from_content("mockllm", f"The total is {messages[-1].text.strip()}.")
    output.usage = ModelUsage()  # or the mock would download a tokenizer to count with
    return output
