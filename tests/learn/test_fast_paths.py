"""Each quick way to a result is held to the plain way."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from snapshots import quick_settings, trained

from cekfa.learn import neighbours
from cekfa.learn.overlap import WordIndex
from cekfa.learn.randomness import Dropout, seed_thread


def normal(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.fixture
def torch_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("columns", [5, 100, 1024, 1039])
def test_largest_is_topk(columns):
    matrix = normal(7, columns)
    matrix[0, -1], matrix[1, ::2] = 100, -torch.inf
    values, indexes = neighbours.largest(matrix, 9)
    assert torch.equal(values, matrix.topk(min(9, columns)).values)
    assert torch.equal(matrix.gather(1, indexes), values)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("read_whole", [0, 100])
def test_products_are_those_of_the_whole_matrix(batch, read_whole, monkeypatch):
    monkeypatch.setattr(neighbours, "_ROWS_READ_WHOLE", read_whole)
    queries, table = normal(batch, 8), normal(50, 8)
    rows = torch.tensor([49, 0, 7, 7, 20])
    asked = torch.arange(len(rows)) % batch
    found = neighbours.Products(queries, table).at(asked, rows)
    torch.testing.assert_close(found, (queries @ table.T)[asked, rows])


def test_phrases_that_share_rare_words_come_first_and_shorter_ones_before_longer():
    texts = ["city of york", "york", "city hall", "city park", "leeds", "york held out"]
    shared = WordIndex(texts, 5, torch.device("cpu")).shared(["york city", "nothing known", "leeds"])
    assert shared.best(3).tolist() == [[0, 1, 2], [-1, -1, -1], [4, -1, -1]]
    of_query, of_phrase = shared.shares(torch.tensor([0, 0, 1]), torch.tensor([0, 1, 0]))
    assert (of_query[0], of_phrase[1], of_query[2]) == (1, 1, 0)


def test_dropout_drops_its_share_and_keeps_the_mean():
    seed_thread(0)
    dropped = Dropout(0.3)(torch.ones(333, 301))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_models_trained_side_by_side_are_those_trained_in_turn(example_snapshot, embedder, torch_threads):
    models = []
    for threads in (1, 2):
        torch_threads(threads)
        models.append(trained(example_snapshot, quick_settings(), embedder))
    in_turn, together = ([part.state_dict() for part in model.stages.encoders] for model in models)
    torch.testing.assert_close(together, in_turn, atol=2e-3, rtol=0)
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 2
