"""The network against the paper's equations, written out one line each in NumPy."""

from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as prediction_loss

from wardgraph.models.kgdal_network import KgdalNetwork

GROUPS, WEIGHTS, DISTANCES = [[0, 3], [1], [2], [4]], [0.9, 0.3, 0.6, 0.6], [0.2, 0.7, 0.4]
T, M = 6, 3


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def paper(p, x, statics, pooling):
    """One window of real steps only. Returns its risks and its regulariser."""
    H = []
    for g, features in enumerate(GROUPS):
        U_i, U_f, U_c, U_o = np.split(p[f"lstms.{g}.weight_ih_l0"], 4)
        W_i, W_f, W_c, W_o = np.split(p[f"lstms.{g}.weight_hh_l0"], 4)
        b_i, b_f, b_c, b_o = np.split(p[f"lstms.{g}.bias_ih_l0"] + p[f"lstms.{g}.bias_hh_l0"], 4)
        h, c, states = np.zeros(M), np.zeros(M), []
        for step in x:
            x_t = np.concatenate([step[features].ravel(), statics])
            f = sigmoid(W_f @ h + U_f @ x_t + b_f)  # 4
            i = sigmoid(W_i @ h + U_i @ x_t + b_i)  # 5
            o = sigmoid(W_o @ h + U_o @ x_t + b_o)  # 6
            candidate = np.tanh(W_c @ h + U_c @ x_t + b_c)  # 7
            c = f * c + i * candidate  # 8
            h = o * np.tanh(c)  # 9
            states.append(h)
        H.append(np.array(states).T)
    H_C = np.concatenate(H)
    M_alpha = np.tanh(H_C)  # 10
    alpha = softmax(M_alpha.T @ p["w_alpha"])  # 11
    M_beta = np.tanh(H_C.T)  # 12
    beta = softmax(M_beta.T @ p["w_beta"][-len(x) :])  # 13
    epsilon = beta * np.repeat(WEIGHTS, M)  # 14
    epsilon_s = epsilon / epsilon.mean()  # 17
    Theta = np.outer(epsilon_s, alpha)  # 15
    R = H_C * Theta  # 16
    hazards = sigmoid(p["dense.weight"] @ getattr(R, pooling)(axis=1) + p["dense.bias"])
    learned = np.array([np.linalg.norm(a - b) for a, b in combinations(np.split(Theta, 4)[:3], 2)])
    L_reg = np.abs(learned / np.linalg.norm(learned) - DISTANCES / np.linalg.norm(DISTANCES)).mean()  # 20
    return 1 - np.cumprod(1 - hazards), L_reg


def build(pooling="sum", distances=DISTANCES):
    torch.manual_seed(0)
    tensors = (torch.tensor(values, dtype=torch.float64) for values in (WEIGHTS, distances))
    sizes = {"channels": 2, "statics": 2, "steps": T, "horizons": 2, "units": M}
    network = KgdalNetwork(GROUPS, *tensors, **sizes, dropout=0.5, pooling=pooling).double().eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter)
    return network, torch.randn(3, T, 5, 2).double(), torch.randn(3, 2).double(), torch.tensor([T, 4, 1])


@pytest.mark.parametrize("pooling", ["sum", "max"])
def test_forward_pass_and_loss_equal_the_equations(pooling):
    network, series, statics, lengths = build(pooling)
    y = np.array([[0.0, 1.0], [0.0, 0.0], [1.0, 1.0]])
    p = {name: value.numpy() for name, value in network.state_dict().items()}
    results = [paper(p, x[-n:].numpy(), s.numpy(), pooling) for x, s, n in zip(series, statics, lengths, strict=True)]
    y_hat, L_reg = map(np.array, zip(*results, strict=True))
    L_pred = -(y * np.log(y_hat) + (1 - y) * np.log(1 - y_hat)).mean()  # 19

    output = network(series, statics, lengths)
    assert output.logits.sigmoid().detach().numpy() == pytest.approx(y_hat, abs=1e-12)
    assert prediction_loss(output.logits, torch.tensor(y)).item() == pytest.approx(L_pred, abs=1e-10)
    assert network.regulariser(output).item() == pytest.approx(L_reg.mean(), abs=1e-10)


def test_what_the_padding_holds_cannot_change_the_output():
    network, series, statics, lengths = build()
    before = network(series, statics, lengths).logits
    series[1, :2], series[2, :5] = torch.nan, 1e9
    assert torch.equal(network(series, statics, lengths).logits, before)


def test_the_regulariser_trains_the_attention_and_is_skipped_under_three_groups():
    network, *inputs = build()
    network.regulariser(network(*inputs)).backward()
    assert network.w_beta.grad.abs().sum() > 0
    network, *inputs = build(distances=[0.3])
    assert network.regulariser(network(*inputs)) == 0


def test_the_fused_loop_gives_the_outputs_and_gradients_of_pytorchs_lstm():
    results = []
    for precision in (torch.float64, torch.float32):
        network, series, statics, lengths = build()
        series = (3 * series).to(precision).requires_grad_()
        logits = network.to(precision)(series, statics.to(precision), lengths).logits
        results.append([logits, *torch.autograd.grad(logits.sin().sum(), [series, *network.parameters()])])
    for plain, fused in zip(*results, strict=True):
        torch.testing.assert_close(fused.double(), plain, atol=1e-4, rtol=1e-3)
