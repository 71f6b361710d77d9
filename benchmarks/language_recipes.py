"""The share of the 59 products for which a language model gives a valid recipe.

python -m benchmarks.language_recipes --language_model HuggingFaceTB/SmolLM2-135M-Instruct
"""

import time
from argparse import ArgumentParser

from craftzoo.agents.language import Refused, excerpt
from craftzoo.agents.recipe_answers import ask_instruction
from craftzoo.cli.language import add_language, chosen_language
from craftzoo.evaluation.rates import success_interval
from craftzoo.worlds.crafting.instructions import to_text
from craftzoo.worlds.crafting.items import PRODUCTS


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_language(parser, "is scored")
    parser.add_argument("--device", default="cpu", help="where a transformers model runs")
    parser.set_defaults(language_model="HuggingFaceTB/SmolLM2-135M-Instruct", language_retries=0)
    args = parser.parse_args()
    model = chosen_language(args, args.device)
    assert model
    valid = 0
    for item in PRODUCTS:
        try:
            print(f"{item}: valid: {to_text(ask_instruction(model, item))}", flush=True)
            valid += 1
        except Refused as refused:
            text, fault = refused.answers[-1]
            print(f"{item}: {fault} <- {excerpt(text, 200)}", flush=True)
    low, high = success_interval(valid, len(PRODUCTS))
    print(
        f"{model.name}, {model.retries} retries: {valid} of {len(PRODUCTS)} valid (95% interval "
        f"{low:.0%} to {high:.0%}), {time.process_time():.0f} core-seconds"
    )


if __name__ == "__main__":
    main()
