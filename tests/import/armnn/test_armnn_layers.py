"""Arm NN's layers, and so the Builder's, in each type and layout on each backend alone."""

import functools
import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import newer_layers
import older_layers
from cases import FORMS
from networks import BACKENDS, Info, Network, Schemes, Table

each_form = pytest.mark.parametrize(("kind", "channels_first"), FORMS)


@pytest.fixture(scope="module")
def from_arm_nn(arm_nn):
    """For a form: each case's network, Arm NN's file of it, and Arm NN's results.

    Arm NN cannot read a network whose outputs come from several layers, so it gets them one by one.
    """
    return functools.cache(
        lambda *form: [(net, *arm_nn(net)) for net in older_layers.case.each_alone(*form)]
    )


def all_results(cases):
    return {name: array for *_, results in cases for name, array in results.items()}


@each_form
@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_files_that_arm_nn_writes_give_its_results(backend, kind, channels_first, from_arm_nn):
    for network, content, results in from_arm_nn(kind, channels_first):
        network.check(backend, content, results)


@each_form
def test_opencl_gives_arm_nns_results(kind, channels_first, from_arm_nn):
    network = older_layers.case.network(kind, channels_first, "opencl")
    network.check("opencl", expected=all_results(from_arm_nn(kind, channels_first)))


@each_form
@pytest.mark.parametrize("counters", [(0, 0, 0), (1, 1, 0), (1, 0, 1), (1, 1, 1)])
def test_each_scheme_agrees_with_its_older_twin(counters, kind, channels_first, from_arm_nn):
    twin = older_layers.case.network(kind, channels_first, schemes=Schemes(*counters))
    twin.check("cpu", expected=all_results(from_arm_nn(kind, channels_first)))


@each_form
@pytest.mark.parametrize("backend", BACKENDS)
def test_newer_layers_follow_their_definitions(backend, kind, channels_first):
    newer_layers.case.network(kind, channels_first, backend, Schemes(1, 1, 1)).check(backend)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("kind", "regular"), [("float32", False), ("float32", True), ("uint8", False)]
)
def test_detection_post_process(kind, regular, backend, arm_nn):
    net = Network(kind)
    # No two scores are equal, since the order of such detections is not defined.
    scores = net.real(1, 30, 4)
    distinct = scores.encode(net.random.permutation(120).reshape(scores.shape) / 60)
    inputs = [net.input(1, 30, 4), net.given(distinct, scores)]
    infos = [Info("float32", shape) for shape in [(1, 8, 4), (1, 8), (1, 8), (1,)]]
    descriptor = Table(8, 1, 3, 0.3, 0.2, 3, regular, x=9.0, y=10.0, w=4.0, h=5.0)
    net.layer("DetectionPostProcess", inputs, infos, descriptor, net.parameter(30, 4, least=0.1))
    content, expected = arm_nn(net)
    assert np.ravel(list(expected.values())[-1]) > 1
    net.check(backend, content, expected)


def test_every_layer_that_is_listed_has_a_case():
    page = (Path(__file__).parents[3] / "docs" / "operators.md").read_text()
    listed = set(re.findall(r"`(\w+)`", page.partition("## Arm NN")[2]))
    covered = {"DetectionPostProcess", "QLstm", "QuantizedLstm"}  # These have tests of their own.
    for module, form in itertools.product([older_layers, newer_layers], FORMS):
        covered |= module.case.network(*form).kinds_of_layers
    assert listed == covered - {"Input", "Output"}


class DriftingNetwork(Network):
    """No two of its quantised tensors have the same scale."""

    def real(self, *shape, largest=2.0):
        return super().real(*shape, largest=largest * (1 + len(self.layers) / 8))


def test_layers_between_tensors_of_different_scales(arm_nn):
    """Arm NN rescales the elements in some layers that move them, and copies them in others."""
    # It refuses the one, and gives the other's result the scale of its input.
    left_out = ("strided_slice", "normalization")
    for network in older_layers.case.each_alone("uint8", False, DriftingNetwork):
        if not next(iter(network.outputs)).startswith(left_out):
            network.check("cpu", *arm_nn(network))
