"""What the long job's input costs on Claude, against a loopback mock that bills by Anthropic's cache rules.

    python benchmarks/cost/prompt_cache.py [--against REVISION_OR_FOLDER]

It compares this checkout with an earlier revision, or with a folder that holds one. Replies are scripted, so this
counts what is sent. The mock counts four characters as a token, and nothing in its cache expires.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = 0.6
# Claude caches no prefix shorter than its minimum. The target is for the usual one.
LEAST_TOKENS = {"claude-sonnet-5-5": 512, "claude-sonnet-4-6": 1024, "claude-haiku-4-5": 4096}
TARGET_MODEL = "claude-sonnet-4-6"


def bill(model_id, reflects_separately):
    """The job's input, in tokens at the plain rate, with whichever copy of the package is first on the path."""
    import job
    import with_reflexion
    from mock_provider import AnthropicCache, MockProvider, Said

    from reflexion_agent import ReflexionAgent

    script, cache = job.Script(), AnthropicCache(LEAST_TOKENS[model_id])
    roles = {
        "actor": script.act_in_code if reflects_separately else with_reflexion.acting_and_reflecting(script),
        "judge": lambda prompt: with_reflexion.rulings(script.judge(prompt), script.trial),
        "reflector": script.reflect,
    }

    def claude(request):
        return Said(roles[request.path.split("/")[1]](request.text), usage=cache.usage(request))

    with MockProvider(claude) as provider:
        actor, judge, reflector = (
            provider.model(f"anthropic/{model_id}", api_base=f"{provider.url}/{role}") for role in roles
        )
        options = {"success_criteria": job.CRITERIA, "max_trials": job.TRIALS, "verbosity_level": -1}
        options |= {"judge_model": judge, "reflection_model": reflector if reflects_separately else None}
        agent = ReflexionAgent([with_reflexion.LOOK_UP], actor, **options)
        script.report(agent.run(job.TASK).output)
    return cache.billed


def bills_of(checkout, *flags):
    path = os.pathsep.join(map(str, (checkout, ROOT / "tests")))
    command = [sys.executable, __file__, "--measure", *flags]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def earlier_bills(against):
    if Path(against, "reflexion_agent").is_dir():
        return bills_of(Path(against).resolve())
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", against], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        return bills_of(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", default="64696fc", help="the last release, unless another is given")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--separately", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps({model_id: bill(model_id, arguments.separately) for model_id in LEAST_TOKENS}))
        return
    before, now, separately = earlier_bills(arguments.against), bills_of(ROOT), bills_of(ROOT, "--separately")
    print(f"{'':<20}{'minimum':>8}{'before':>10}{'now':>10}{'ratio':>7}  now, over a separate reflection_model")
    for model_id, least in LEAST_TOKENS.items():
        bills = f"{before[model_id]:>10,.0f}{now[model_id]:>10,.0f}"
        ratios = f"{now[model_id] / before[model_id]:>7.2f}{now[model_id] / separately[model_id]:>7.3f}"
        print(f"{model_id:<20}{least:>8,}{bills}{ratios}")
    print(f"Target: {TARGET} on {TARGET_MODEL}.")
    sys.exit(now[TARGET_MODEL] > TARGET * before[TARGET_MODEL])


if __name__ == "__main__":
    main()
