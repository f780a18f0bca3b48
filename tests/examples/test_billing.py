from examples import billing
from reflexion_agent.testing import ScriptedModel, code


def run(*replies):
    ledger, outbox = {}, []
    return billing.main(ScriptedModel(*replies), ledger, outbox), list(ledger.values()), outbox


def bills(mail, says):
    return code(f"receipt = charge('Ann', 40)\nsend_mail('Ann', f{mail!r})\nfinal_answer({says!r})")


def test_three_trials_charge_once_and_send_only_the_last_mail():
    result, ledger, outbox = run(
        bills("Thank you.", "Done."),
        "The mail must hold the receipt number.",
        bills("Here is {receipt}.", "Done. " * 21),
        "I must be brief.",
        bills("Your receipt is {receipt}.", "I charged and mailed Ann."),
    )
    assert (result.success, result.trials) == (True, 3)
    assert (ledger, outbox) == ([("Ann", 40)], [("Ann", "Your receipt is R-1001.")])


def test_a_later_trial_may_use_the_receipt_that_it_is_shown():
    mends = code("send_mail('Ann', 'R-1001')\nfinal_answer('Done.')")
    result, ledger, outbox = run(bills("Thank you.", "Done."), "Give the number.", mends)
    assert (result.success, ledger, outbox) == (True, [("Ann", 40)], [("Ann", "R-1001")])


def test_a_run_that_fails_sends_nothing():
    result, ledger, outbox = run(bills("Thank you.", "Done."))
    assert (result.success, ledger, outbox) == (False, [("Ann", 40)], [])


def test_saying_so_is_not_enough():
    result, ledger, outbox = run(code("final_answer('I charged and mailed Ann.')"))
    assert (result.success, ledger, outbox) == (False, [], [])
