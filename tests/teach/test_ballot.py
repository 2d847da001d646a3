import pytest

from joinlab.errors import LabError
from joinlab.teach.ballot import Ballot


def ballot(*votes):
    made = Ballot()
    for number, vote in enumerate(votes, 1):
        made.ask(number, f"Claim number {number}")
        made.buttons[number].value = vote
    return made


def test_the_verdict_is_the_experiments_and_closes_the_vote():
    votes = ballot(True, True)
    assert "Claim 1 is true. You were right." in votes.settle(1, holds=True)._repr_svg_()
    assert not votes.buttons[2].disabled
    assert "Claim 2 is false. You said true." in votes.settle(2, holds=False)._repr_svg_()
    assert votes.buttons[2].disabled


def test_the_score_counts_only_claims_with_a_vote_and_a_verdict():
    votes = ballot(False, True, None, False)
    for number in (1, 2, 3):
        votes.settle(number, holds=False)
    assert "right on 1 of the 2 " in votes.score()._repr_svg_()


def test_asking_again_reopens_the_vote():
    votes = ballot(True)
    votes.settle(1, holds=False)
    votes.ask(1, "Again")
    assert (votes.claims[1].vote, votes.claims[1].holds) == (None, None)
    assert not votes.buttons[1].disabled


def test_a_claim_stays_text():
    votes = Ballot()
    votes.ask(1, "a <b> & c")
    assert "a &lt;b&gt; &amp; c" in votes.score()._repr_svg_()


def test_a_claim_must_be_asked_before_it_is_settled():
    with pytest.raises(LabError, match="not been asked"):
        Ballot().settle(3, holds=True)
