import pytest
import torch

from fedledger.rules.v2 import steps as module


@pytest.mark.parametrize("block_rows", [1, 3, 7, 100])
def test_steps_in_a_file_give_what_their_matrix_does(block_rows, monkeypatch):
    monkeypatch.setattr(module, "_NUMBERS_IN_A_BLOCK", 50 * block_rows)
    matrix, weights, direction = (
        torch.randn(*shape, generator=torch.manual_seed(0)) for shape in ((7, 50), (7,), (50,))
    )
    steps = module.Steps(direction)
    for row in matrix:
        steps.append(row)
    assert torch.equal(torch.stack(list(steps)), matrix) and torch.equal(steps[4], matrix[4])
    torch.testing.assert_close(steps.along(direction), matrix @ direction)
    torch.testing.assert_close(steps.products(), matrix @ matrix.T)
    torch.testing.assert_close(steps.mixture(weights), weights @ matrix)
    steps.close()
