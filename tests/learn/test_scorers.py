import math

import pytest
import torch
from torch.nn import functional

from cekfa.core.settings import EncoderSettings
from cekfa.learn.encoder import SCORERS, average_with_neighbours
from cekfa.learn.objectives import adversarial_loss


def build(name, dimensions, **settings):
    torch.manual_seed(0)
    return SCORERS[name](dimensions, EncoderSettings(**settings)).eval()


def scores(scorer, heads, relations, tails):
    heads, relations, tails = (torch.as_tensor(part, dtype=torch.float) for part in (heads, relations, tails))
    with torch.no_grad():
        return scorer.match(scorer.query(heads, scorer.averageable(relations)), tails[None])


def random_inputs(scorer):
    size = scorer.dimensions
    nouns = size * scorer.noun_parts
    return torch.randn(3, nouns), torch.randn(3, size * scorer.relation_parts), torch.randn(5, nouns)


def as_complex(vectors):
    return torch.complex(*vectors.chunk(2, dim=-1))


@pytest.fixture(scope="module")
def pykeen():
    return pytest.importorskip("pykeen.nn.modules", reason="PyKEEN is not installed")


@pytest.mark.parametrize(
    ("name", "head", "relation", "tail", "expected"),
    [
        ("transe", [1, 2], [3, -1], [2, 2], 12 - (2 + 1)),
        # (1+3i)(2+1i)(1-2i) = 13+9i, and (2+0i)(0+1i)(1-1i) = 2+2i
        ("complex", [1, 2, 3, 0], [2, 0, 1, 1], [1, 1, 2, 1], 13 + 2),
        # 1 turned by 90 degrees is 5 from 3+5i, and 2i turned by 180 degrees is 2 from 0
        ("rotate", [1, 0, 0, 2], [math.pi / 2, math.pi], [3, 0, 5, 0], 12 - (5 + 2)),
        # (0.6, 0.8) * (5, 10) - (0, 1) * (7, 2) = (3, 6)
        ("pairre", [3, 4], [5, 10, 7, 2], [0, 9], 12 - (3 + 6)),
    ],
)
def test_worked_case(name, head, relation, tail, expected):
    assert scores(build(name, 2), [head], [relation], [tail]).item() == pytest.approx(expected, abs=1e-4)


def test_gated_worked_case():
    scorer = build("gated", 4)
    torch.nn.init.zeros_(scorer.mix[2].weight)
    torch.nn.init.ones_(scorer.mix[2].bias)
    # h * (1 + g) / 2 + a + 1 = (3, 1, 1, 6), over the square root of 4
    result = scores(scorer, [[2, 2, 0, 4]], [[1, -1, 0, 0, 0, 0, 0, 3]], [[1, 1, 1, 1]])
    assert result.item() == pytest.approx(5.5)


def test_conve_worked_case():
    scorer = build("conve", 9)
    convolution, linear = scorer.layers[3], scorer.layers[8]
    for layer, weight in ((convolution, 1), (linear, 1 / 32)):
        torch.nn.init.constant_(layer.weight, weight)
        torch.nn.init.zeros_(layer.bias)
    # Three rows of 1 above three rows of -1: the four windows sum to 9, 3, -3 and -9, and ReLU leaves 12.
    result = scores(scorer, [[1] * 9], [[-1] * 9], [[1, 1] + [0] * 7])
    assert result.item() == pytest.approx(24, rel=1e-3)


def test_resnet_worked_case():
    scorer = build("resnet", 4)
    spread, linear = scorer.spread[2], scorer.layers[-3]
    with torch.no_grad():
        spread.weight[:, :, 0] = torch.tensor([1.0, 2.0])
        spread.bias.zero_()
        for block in scorer.layers[:5]:
            block.layers[-1].weight.zero_()
        scorer.layers[3].shortcut.weight[:, :, 0, 0] = torch.eye(8, 4)
        linear.weight.copy_(torch.eye(4, 8))
        linear.bias.fill_(-4)
    # Silent residual branches leave ReLU(h + 2r) - 4 = (-1, 4, -4, 0), and PReLU quarters what is negative.
    result = scores(scorer, [[1, 2, -9, 4]], [[1, 3, 1, 0]], [[4, 1, 2, 7]])
    assert result.item() == pytest.approx(-1 + 4 - 2 + 0, abs=1e-2)


def test_the_convolutions_have_the_papers_sizes():
    conve, resnet = build("conve", 768), build("resnet", 768)
    assert conve.layers[0].unflattened_size == (1, 48, 32)
    widths = [
        tuple(block.layers[position].out_channels for position in (2, 9)) for block in resnet.layers[:5]
    ]
    assert widths == [(192, 768)] * 3 + [(384, 1536)] * 2


def test_transe_agrees_with_pykeen(pykeen):
    scorer = build("transe", 6, margin=0)
    h, r, t = random_inputs(scorer)
    expected = pykeen.TransEInteraction(p=1)(h[:, None], r[:, None], t[None])
    torch.testing.assert_close(scores(scorer, h, r, t), expected)


def test_complex_agrees_with_pykeen(pykeen):
    scorer = build("complex", 6)
    h, r, t = random_inputs(scorer)
    expected = pykeen.ComplExInteraction()(
        as_complex(h)[:, None], as_complex(r)[:, None], as_complex(t)[None]
    )
    torch.testing.assert_close(scores(scorer, h, r, t), expected)


def test_rotate_agrees_with_pykeen_in_each_dimension(pykeen):
    scorer = build("rotate", 6, margin=0)
    h, r, t = random_inputs(scorer)
    parts = as_complex(h)[:, None], torch.polar(torch.ones_like(r), r)[:, None], as_complex(t)[None]
    # PyKEEN takes the L2 norm of the moduli, where RotatE's authors take their sum.
    expected = pykeen.RotatEInteraction()(*(part[..., None] for part in parts)).sum(-1)
    torch.testing.assert_close(scores(scorer, h, r, t), expected)


def test_pairre_agrees_with_pykeen(pykeen):
    scorer = build("pairre", 6, margin=0)
    h, r, t = random_inputs(scorer)
    expected = pykeen.PairREInteraction(p=1, power_norm=False)(
        functional.normalize(h)[:, None], r[:, None].chunk(2, dim=-1), functional.normalize(t)[None]
    )
    torch.testing.assert_close(scores(scorer, h, r, t), expected)


def test_conve_agrees_with_pykeen(pykeen):
    scorer = build("conve", 16)
    peer = pykeen.ConvEInteraction(input_channels=1, embedding_dim=16, embedding_width=4)
    for kind in (torch.nn.Conv2d, torch.nn.Linear):
        ours, theirs = (
            next(part for part in model.modules() if isinstance(part, kind)) for model in (scorer, peer)
        )
        theirs.load_state_dict(ours.state_dict())
    h, r, t = random_inputs(scorer)
    expected = peer.eval()(h[:, None], r[:, None], (t[None], torch.zeros(1, 5)))
    torch.testing.assert_close(scores(scorer, h, r, t), expected)


@pytest.mark.parametrize("name", ["transe", "complex", "rotate", "pairre"])
def test_an_inverse_scores_the_same_fact_from_its_other_end(name):
    scorer = build(name, 6)
    h, r, t = random_inputs(scorer)
    backwards = scorer.query(t[:3], scorer.inverse(scorer.averageable(r)))
    torch.testing.assert_close(scorer.match(backwards, h[:, None])[:, 0], scores(scorer, h, r, t).diagonal())


def test_chunks_give_the_scores_of_one_pass():
    scorer = build("transe", 64)
    h, r, t = torch.randn(40, 64), torch.randn(40, 64), torch.randn(1000, 64)
    torch.testing.assert_close(scores(scorer, h, r, t), 12 - torch.cdist(h + r, t, p=1), atol=1e-3, rtol=0)


def test_a_phrase_is_half_itself_and_half_its_neighbours():
    vectors, sums = torch.tensor([[2.0], [7.0]]), torch.tensor([[12.0], [0.0]])
    assert average_with_neighbours(vectors, sums, torch.tensor([2, 0])).tolist() == [[4], [7]]


def test_the_adversarial_loss_weighs_hard_negatives_and_skips_true_ones():
    negative = torch.tensor([[0, math.log(3), 50]])
    loss = adversarial_loss(torch.zeros(1), negative, torch.tensor([[False, False, True]]), 1)
    assert loss.item() == pytest.approx((math.log(2) + math.log(2) / 4 + math.log(4) * 3 / 4) / 2)
