import pytest

from reflexion_agent.testing import answer, code
from tests.mock_provider import Fault

PAGE = "tools-with-effects.md"
REFUND = code("print(refund(1042, 35))")
BODY = "We have refunded 35 dollars for order 1042. We are sorry about the kettle."
DONE = answer("I refunded order 1042 and mailed Ann.")


def mail(body, to="ann@example.org"):
    return code(f"mail({to!r}, {body!r})")


def always(*lines):
    """Every trial tries each of these lines, and then claims success."""
    source = "".join(f"try:\n    {line}\nexcept Exception:\n    pass\n" for line in lines) + "final_answer('Done.')"
    return lambda prompt: code(source) if "New task:" in prompt else "Try again."


def lines_of(reader, name):
    path = reader.folder / name
    return path.read_text().splitlines() if path.exists() else []


def test_the_page(reader):
    replies = [
        code("print(look_up(1042))"),
        REFUND,
        mail("Order 1042: $35 refunded."),
        answer("I looked up the order, found that it was a kettle, refunded the full price and then mailed Ann."),
        "Next time: report in one short sentence.",
        REFUND,
        mail(BODY),
        DONE,
    ]
    assert len(reader.follow(PAGE, *replies)) == len(replies)


@pytest.mark.parametrize(
    ("lines", "refunds"),
    [
        (["refund(7, 35)", "refund(1042, 350)", f"mail('ann@example.org', {BODY!r})"], 0),
        (["refund(1042, 35)", f"mail('bo@example.org', {BODY!r})", "mail('ann@example.org', '1042: $350')"], 1),
        (["refund(1042, 35)", "mail('ann@example.org', '1042: $35')", "mail('ann@example.org', '$35: 1042')"], 1),
    ],
    ids=["wrong refunds", "wrong mails", "two mails"],
)
def test_a_claim_of_success_is_not_enough(reader, lines, refunds):
    reader.copy(PAGE)
    done = reader.run("python support.py", always(*lines))
    assert "A person must finish this job." in done.stderr
    assert (len(lines_of(reader, "refunds.txt")), lines_of(reader, "outbox.txt")) == (refunds, [])


def test_a_run_that_crashed_after_the_refund_goes_on_and_repeats_nothing(reader):
    reader.copy(PAGE)
    assert "ModelError" in reader.run("python support.py", REFUND, Fault(401)).stderr
    assert reader.run("python support.py", REFUND, mail(BODY), mail(BODY), DONE).returncode == 0
    assert (len(lines_of(reader, "refunds.txt")), len(lines_of(reader, "outbox.txt"))) == (1, 1)


def test_a_failed_run_can_be_given_more_trials_without_a_second_refund(reader):
    reader.copy(PAGE)
    assert reader.run("python support.py", always("refund(1042, 35)")).returncode == 1
    program = reader.folder / "support.py"
    program.write_text(program.read_text().replace("agent.run(TASK, run_id=", "agent.reopen(more_trials=2, run_id="))
    assert reader.run("python support.py", REFUND, mail(BODY), DONE).returncode == 0
    assert (len(lines_of(reader, "refunds.txt")), len(lines_of(reader, "outbox.txt"))) == (1, 1)


def test_a_refund_that_times_out_is_listed_and_not_tried_again(reader):
    reader.copy(PAGE)
    program = reader.folder / "support.py"
    program.write_text(program.read_text().replace('return "Refunded."', 'raise TimeoutError("The bank is slow.")'))
    done = reader.run("python support.py", always("refund(1042, 35)", f"mail('ann@example.org', {BODY!r})"))
    assert "Trial 1 called refund: TimeoutError: The bank is slow." in done.stdout
    assert (done.returncode, len(lines_of(reader, "refunds.txt")), lines_of(reader, "outbox.txt")) == (1, 1, [])


def test_a_resumed_run_need_not_call_refund_again(reader):
    reader.copy(PAGE)
    reader.run("python support.py", REFUND, Fault(401))
    done = reader.run("python support.py", mail(BODY), DONE)
    assert done.stdout.startswith("Trial 1: success"), done.stderr


def test_the_same_mail_counts_once_whatever_the_order_of_its_arguments(reader):
    reader.copy(PAGE)
    reordered = code(f"mail(body={BODY!r}, to='ann@example.org')")
    done = reader.run("python support.py", REFUND, mail(BODY), reordered, DONE)
    assert done.stdout.startswith("Trial 1: success"), done.stderr
    assert len(lines_of(reader, "outbox.txt")) == 1


@pytest.mark.parametrize(("error", "mails"), [("ConnectionError", 0), ("NotMade", 1)])
def test_reopening_repeats_a_failed_mail_only_if_it_was_not_made(reader, error, mails):
    reader.copy(PAGE)
    program = reader.folder / "support.py"
    source = program.read_text().replace("import checked,", "import NotMade, checked,")
    program.write_text(
        source.replace('    with open("outbox.txt"', f'    raise {error}("Down.")\n    with open("outbox.txt"')
    )
    done = reader.run("python support.py", REFUND, mail(BODY), DONE)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Trial 1: success")

    program.write_text(source.replace("agent.run(TASK, run_id=", "agent.reopen(run_id="))
    assert reader.run("python support.py", DONE).returncode == 1 - mails
    assert (len(lines_of(reader, "refunds.txt")), len(lines_of(reader, "outbox.txt"))) == (1, mails)
