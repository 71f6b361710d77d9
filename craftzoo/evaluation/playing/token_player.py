"""The token agent, as `play` makes it."""

from craftzoo.agents.policy import check_fit, task_text
from craftzoo.agents.tokens import TokenAgent
from craftzoo.checkpoints.loading import load_family
from craftzoo.errors import InputError, blamed_on
from craftzoo.evaluation.playing.players import Made, Request
from craftzoo.inference.devices import find_device

_SETTINGS = ("horizon", "until_event", "temperature")


def token_agent(request: Request) -> Made:
    given = request.options
    if not (checkpoint := given.get("checkpoint")):
        raise InputError("The tokens agent needs --checkpoint. Give one, such as crafter-tokens.")
    model = load_family(checkpoint, "omnijarvis").to(find_device(request.device))
    texts = list(given.get("texts") or [task_text(request.task)])
    with blamed_on(checkpoint):
        check_fit(model.policy, request.task)
        agent = TokenAgent(model, instructions=texts, **{key: given.get(key) for key in _SETTINGS})
    return agent, {"texts": texts} | {key: getattr(agent, key) for key in _SETTINGS}
