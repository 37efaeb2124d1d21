"""NNAPI's objects: what they do, and the result code of each misuse."""

import ctypes
import mmap
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from nnapi import (
    FUNCTIONS,
    Model,
    bind,
    buffer,
    check,
    counted,
    device_list,
    devices,
    doubling,
    get,
    nn,
    ok,
    operand_type,
    output_shape,
    refusal,
)

X = np.float32([[1, 2, 3], [4, 5, 6]])
CPU = "treadle-cpu"
OPENCL = "treadle-opencl:0"
MILLISECOND = 10**6


def execution_of(compilation, *arrays):
    """With an input and an output, if those are given."""
    return bind(get(nn.Execution_create, compilation), arrays[:1], arrays[1:])


def memory_of(array, protection=mmap.PROT_READ | mmap.PROT_WRITE):
    """The memory, and a view of what it maps."""
    descriptor = os.memfd_create("tensor")
    os.write(descriptor, array.tobytes())
    view = np.frombuffer(mmap.mmap(descriptor, array.nbytes), array.dtype)
    memory = get(nn.Memory_createFromFd, array.nbytes, protection, descriptor, 0)
    os.close(descriptor)
    return memory, view


def scaling_loop():
    """Multiplies x by a factor for as long as it is below 100."""
    condition, body, model = Model(), Model(), Model()
    ends = {each: [each.operand("float32", [1]) for _ in "xf"] for each in (condition, body, model)}
    goes_on = condition.add("LESS", [ends[condition][0], np.float32([100])], "bool", [1])
    condition.finish(ends[condition], [goes_on])
    body.finish(ends[body], [body.add("MUL", [*ends[body], 0], "float32", [1])])
    last = model.add("WHILE", [condition, body, *ends[model]], "float32", [1])
    return model.finish(ends[model], [last])


def supported(model, count, *names):
    flags = (ctypes.c_bool * count)()
    ok(nn.Model_getSupportedOperationsForDevices(model.handle, *device_list(*names), flags))
    return list(flags)


def test_a_c_program_builds_against_what_is_installed(installed, tmp_path):
    [library] = installed.rglob("libneuralnetworks.so")
    assert list(library.parent.iterdir()) == [library]
    source, program = Path(__file__).with_name("nnapi_client.c"), tmp_path / "client"
    flags = ["-std=c99", "-Wall", "-Wpedantic", "-Werror", f"-I{installed}/include/treadle/nnapi"]
    linking = [f"-L{library.parent}", "-lneuralnetworks"]
    subprocess.run(["cc", source, *flags, *linking, "-o", program], check=True)
    environment = os.environ | {"LD_LIBRARY_PATH": str(library.parent)}
    assert subprocess.check_output([program], env=environment, text=True) == "-1 2\n"


def test_each_function_survives_null_arguments():
    assert len(FUNCTIONS) == 69
    for name, function in FUNCTIONS.items():
        result = function(*[kind() for kind in function.argtypes])
        assert function.restype is not ctypes.c_int or result == nn.UNEXPECTED_NULL, name


def test_the_devices():
    found = devices()
    assert {CPU, OPENCL, "nnapi-reference"} <= found.keys()
    assert get(nn.Device_getType, found[CPU], kind=ctypes.c_int32) == nn.DEVICE_CPU
    level = get(nn.Device_getFeatureLevel, found[CPU], kind=ctypes.c_int64)
    assert level == nn.getRuntimeFeatureLevel() == nn.FEATURE_LEVEL_8
    assert nn.getDevice(len(found), ctypes.byref(ctypes.c_void_p())) == nn.BAD_DATA
    model = doubling().handle
    assert refusal(nn.Compilation_createForDevices, model, *device_list(CPU, CPU)) == nn.BAD_DATA
    assert refusal(nn.Compilation_createForDevices, model, *device_list()) == nn.BAD_DATA


def test_a_named_device_has_no_fallback():
    model = Model()
    x = model.operand("float32", (1, 1, 1, 1))
    positive = model.add("ABS", [x], "float32", (1, 1, 1, 1))
    # With this padding it has more elements than OpenCL's kernels can index.
    parameters = [*[30000] * 6, 30001, 30001, 0]
    model.finish([x], [model.add("MAX_POOL_2D", [positive, *parameters], "float32", (1, 2, 2, 1))])
    assert supported(model, 2, OPENCL) == [True, False]
    assert supported(model, 2, OPENCL, CPU) == [True, True]
    assert nn.Compilation_finish(model.compilation(OPENCL)) == nn.BAD_DATA


def test_an_operation_that_treadle_lacks(capfd):
    model = Model()
    x = model.operand("float32", (1, 2))
    model.finish([x], [model.add("RANDOM_MULTINOMIAL", [x, 3, np.int32([1, 2])], "int32")])
    assert supported(model, 1, CPU) == [False]
    compilation = model.compilation()
    assert nn.Compilation_finish(compilation) == nn.BAD_DATA
    assert "RANDOM_MULTINOMIAL is not supported" in capfd.readouterr().err
    assert refusal(nn.Execution_create, compilation) == nn.BAD_STATE


@pytest.mark.parametrize(
    "declaration",
    [
        (99,),
        (nn.INT32, [2]),
        ("float32", [2], 0.5),
        ("uint8", [2]),
        ("uint8", [2], 0.5, 256),
        ("float32", [2**31] * 3),
    ],
)
def test_an_invalid_type(declaration):
    assert nn.Model_addOperand(Model().handle, operand_type(*declaration)) == nn.BAD_DATA


def test_misuses_of_a_model():
    model = Model()
    x, y, unsized = (model.operand("float32", shape) for shape in (X.shape, X.shape, [0]))
    assert nn.Model_setOperandValue(model.handle, 9, *buffer(X)) == nn.BAD_DATA
    assert nn.Model_setOperandValue(model.handle, x, *buffer(X[0])) == nn.BAD_DATA
    assert nn.Model_setOperandValue(model.handle, unsized, *buffer(X)) == nn.BAD_DATA
    assert nn.Model_setOperandValueFromModel(model.handle, x, Model().handle) == nn.BAD_STATE
    assert nn.Model_addOperation(model.handle, 999, *counted([x]), *counted([y])) == nn.BAD_DATA
    for inputs in [x, x], [x, x, 0, 0], [x, x, 0.0], [x, np.int32([1]), 0]:
        assert model.try_to_add("ADD", inputs, [y]) == nn.BAD_DATA
    assert model.try_to_add("ADD", [x, X[None, None, None], 0], [y]) == nn.BAD_DATA
    assert model.try_to_add("ABS", [x], [999]) == nn.BAD_DATA
    assert model.try_to_add("WHILE", [doubling(), doubling(), x], [y]) == nn.BAD_DATA
    assert model.identify([x], [x]) == nn.BAD_DATA
    assert refusal(nn.Compilation_create, model.handle) == nn.BAD_STATE

    ok(model.try_to_add("ABS", [x], [y]))
    model.finish([x], [y])
    assert nn.Model_addOperand(model.handle, operand_type(nn.INT32)) == nn.BAD_STATE
    assert nn.Model_finish(model.handle) == nn.BAD_STATE


@pytest.mark.parametrize(
    "edges",
    [[], [(1, 2)], [(0, 2), (0, 2)], [(1, 2), (2, 1)], [(0, 2), (2, 0)]],
    ids=["no output", "no value", "written twice", "a cycle", "an input is written"],
)
def test_an_invalid_graph(edges):
    model = Model()
    operands = [model.operand("float32", [1]) for _ in range(3)]
    for source, target in edges:
        ok(model.try_to_add("ABS", [operands[source]], [target]))
    ok(model.identify([0], [2]))
    assert nn.Model_finish(model.handle) == nn.BAD_DATA


def test_operations_may_come_in_any_order_and_handles_go_in_any():
    model = Model()
    x, between = model.operand("float32", X.shape), model.operand("float32")
    y = model.add("NEG", [between], "float32")
    ok(model.try_to_add("SQRT", [x], [between]))
    compilation = model.finish([x], [y]).compile()
    result = np.zeros_like(X)
    execution = execution_of(compilation, X, result)
    nn.Model_free(model.handle)
    nn.Compilation_free(compilation)
    event = get(nn.Execution_startCompute, execution)
    nn.Execution_free(execution)
    nn.Event_free(event)
    np.testing.assert_allclose(result, -np.sqrt(X), 1e-6)


def test_the_settings_of_a_compilation(tmp_path):
    compilation = doubling().compilation(OPENCL)
    assert nn.Compilation_setPreference(compilation, 3) == nn.BAD_DATA
    assert nn.Compilation_setPriority(compilation, 3) == nn.BAD_DATA
    assert refusal(nn.Burst_create, compilation) == nn.BAD_STATE
    ok(nn.Compilation_setPreference(compilation, nn.PREFER_LOW_POWER))
    ok(nn.Compilation_setCaching(compilation, bytes(tmp_path), bytes(32)))
    ok(nn.Compilation_finish(compilation))
    check(compilation, [X], [2 * X])
    assert nn.Compilation_setPreference(compilation, nn.PREFER_LOW_POWER) == nn.BAD_STATE
    assert nn.Compilation_finish(compilation) == nn.BAD_STATE
    nn.Compilation_free(compilation)
    assert list(tmp_path.iterdir())


def test_a_relaxed_model_brings_no_warning(capfd):
    model = Model()
    x = model.operand("float32", X.shape)
    ok(nn.Model_relaxComputationFloat32toFloat16(model.handle, True))
    check(model.finish([x], [model.add("NEG", [x], "float32")]).compile(CPU), [X], [-X])
    assert not capfd.readouterr().err


def test_misuses_of_an_execution():
    compilation, y = doubling().compile(), np.zeros_like(X)
    execution = execution_of(compilation)
    assert nn.Execution_setInput(execution, 1, None, *buffer(X)) == nn.BAD_DATA
    assert nn.Execution_setInput(execution, 0, None, *buffer(X[0])) == nn.BAD_DATA
    assert nn.Execution_setOutput(execution, 0, None, *buffer(np.zeros(9))) == nn.BAD_DATA
    for declared in operand_type("int32", X.shape), operand_type("float32", (3, 2)):
        assert nn.Execution_setInput(execution, 0, declared, *buffer(X)) == nn.BAD_DATA
    assert nn.Execution_setTimeout(execution, 1) == nn.BAD_DATA
    assert nn.Execution_setMeasureTiming(execution, True) == nn.BAD_DATA
    assert nn.Execution_compute(execution) == nn.BAD_DATA

    bind(execution, [X], [y])
    assert nn.Execution_setInput(execution, 0, None, *buffer(X)) == nn.BAD_STATE
    assert nn.Execution_enableInputAndOutputPadding(execution, True) == nn.BAD_STATE
    assert nn.Execution_getOutputOperandRank(execution, 0, counted([0])[1]) == nn.BAD_STATE
    foreign = get(nn.Burst_create, doubling().compile())
    assert nn.Execution_burstCompute(execution, foreign) == nn.BAD_DATA
    ok(nn.Execution_compute(execution))
    assert nn.Execution_compute(execution) == nn.BAD_STATE
    assert nn.Execution_setReusable(execution, True) == nn.BAD_STATE
    assert nn.Execution_getOutputOperandRank(execution, 1, counted([0])[1]) == nn.BAD_DATA


def test_a_reusable_execution_in_a_burst_on_padded_unaligned_buffers():
    compilation = doubling().compile()
    execution, burst = execution_of(compilation), get(nn.Burst_create, compilation)
    x, y = (np.zeros(33, np.uint8)[1:].view(np.float32) for _ in "xy")
    ok(nn.Execution_enableInputAndOutputPadding(execution, True))
    ok(nn.Execution_setReusable(execution, True))
    ok(nn.Execution_setInput(execution, 0, None, *buffer(x)))
    ok(nn.Execution_setOutput(execution, 0, None, *buffer(y)))
    for value in 1, 5:
        x[:] = value
        ok(nn.Execution_burstCompute(execution, burst))
        assert list(y) == [2 * value] * 6 + [0, 0]


@pytest.mark.parametrize("declared", [(0, 3), ()])
def test_an_output_that_is_too_small_tells_its_shape(declared):
    compilation, y = doubling(declared).compile(), np.zeros(5, np.float32)
    execution, (_, numbers) = execution_of(compilation, X, y), counted([0, 0])
    assert nn.Execution_compute(execution) == nn.OUTPUT_INSUFFICIENT_SIZE
    assert (
        nn.Execution_getOutputOperandDimensions(execution, 0, numbers)
        == nn.OUTPUT_INSUFFICIENT_SIZE
    )
    assert tuple(numbers) == X.shape
    assert not y.any()

    execution = execution_of(compilation, X[:1], y)
    ok(nn.Execution_compute(execution))
    assert output_shape(execution, 0) == (1, 3)
    assert list(y) == [2, 4, 6, 0, 0]


def test_an_execution_may_leave_out_an_optional_input():
    model = Model()
    inputs = [model.operand("float32", X.shape), model.operand("int32", [2])]
    compilation = model.finish(inputs, [model.add("TRANSPOSE", inputs, "float32")]).compile()
    check(compilation, [X, None], [X.T])
    check(compilation, [X, np.int32([0, 1])], [X])
    y = np.zeros_like(X)
    assert nn.Execution_compute(bind(execution_of(compilation), [None, None], [y])) == nn.OP_FAILED


def test_threads_share_a_compilation():
    compilation = doubling((0, 3)).compile()
    inputs = [np.full((1 + number % 3, 3), number, np.float32) for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: check(compilation, [x], [2 * x]), inputs))


def test_if():
    negation, model = Model(), Model()
    x = negation.operand("float32", X.shape)
    negation.finish([x], [negation.add("NEG", [x], "float32", X.shape)])
    condition, x = model.operand("bool", [1]), model.operand("float32", X.shape)
    y = model.add("IF", [condition, doubling(), negation, x], "float32", X.shape)
    compilation = model.finish([condition, x], [y]).compile()
    for byte, expected in (1, 2 * X), (0, -X), (200, 2 * X):
        check(compilation, [np.uint8([byte]).view(bool), X], [expected])


def test_a_branch_that_is_replaced_must_still_suit_its_operation():
    model = Model()
    condition, x = model.operand("bool", [1]), model.operand("float32", X.shape)
    branch = model.constant(doubling())
    y = model.add("IF", [condition, branch, branch, x], "float32", X.shape)
    ok(nn.Model_setOperandValueFromModel(model.handle, branch, scaling_loop().handle))
    ok(model.identify([condition, x], [y]))
    assert nn.Model_finish(model.handle) == nn.BAD_DATA


def test_models_cannot_nest_without_end():
    inner = doubling()
    for _ in range(64):
        model = Model()
        condition, x = model.constant(np.array([True])), model.operand("float32", X.shape)
        branch = model.constant(inner)
        y = model.add("IF", [condition, branch, branch, x], "float32", X.shape)
        inner = model.finish([x], [y])
    model = Model()
    branch = model.constant(doubling())
    assert nn.Model_setOperandValueFromModel(model.handle, branch, inner.handle) == nn.BAD_DATA


def test_while():
    compilation = scaling_loop().compile()
    for first, last in (1, 243), (500, 500):
        check(compilation, np.float32([[first], [3]]), np.float32([[last]]))


@pytest.mark.parametrize("limit", ["Execution_setLoopTimeout", "Execution_setTimeout"])
def test_an_endless_loop_fails_and_so_does_what_waits_for_it(limit, capfd):
    inputs, outputs, y = np.ones((2, 1), "f4"), np.ones((1, 1), "f4"), np.zeros_like(X)
    endless = bind(execution_of(scaling_loop().compile(CPU)), inputs, outputs)
    ok(FUNCTIONS[limit](endless, 20 * MILLISECOND))
    first = get(nn.Execution_startCompute, endless)
    follower = execution_of(doubling().compile(), X, y)
    second = get(
        nn.Execution_startComputeWithDependencies,
        follower,
        *counted([first], ctypes.c_void_p)[::-1],
        0,
    )
    assert nn.Event_wait(second) == nn.OP_FAILED
    assert nn.Event_wait(first) == nn.MISSED_DEADLINE_TRANSIENT
    assert "loop_timeout, 2 s" not in capfd.readouterr().err
    assert not y.any()


def test_the_timeout_of_a_compilation():
    assert nn.Compilation_setTimeout(doubling().compilation(), 1) == nn.BAD_DATA
    compilation = doubling().compilation(CPU)
    ok(nn.Compilation_setTimeout(compilation, 1))
    assert nn.Compilation_finish(compilation) == nn.MISSED_DEADLINE_TRANSIENT


@pytest.mark.parametrize("is_measured", [False, True])
def test_durations(is_measured):
    y = np.zeros_like(X)
    execution = execution_of(doubling().compile(CPU), X, y)
    ok(nn.Execution_setMeasureTiming(execution, is_measured))
    ok(nn.Execution_compute(execution))
    duration = get(nn.Execution_getDuration, execution, nn.DURATION_IN_DRIVER, kind=ctypes.c_uint64)
    assert (0 < duration < 2**64 - 1) == is_measured


def test_a_chain_of_events():
    compilation, arrays, events = doubling().compile(), np.stack([X] * 5), []
    for step in range(4):
        execution = execution_of(compilation, arrays[step], arrays[step + 1])
        earlier = counted(events[-1:], ctypes.c_void_p)[::-1]
        events.append(get(nn.Execution_startComputeWithDependencies, execution, *earlier, 0))
    ok(nn.Event_wait(events[-1]))
    np.testing.assert_array_equal(arrays[-1], 16 * X)

    descriptor = ctypes.c_int()
    assert nn.Event_getSyncFenceFd(events[0], ctypes.byref(descriptor)) == nn.BAD_DATA
    assert descriptor.value == -1
    assert refusal(nn.Event_createFromSyncFenceFd, 0) == nn.BAD_DATA
    assert refusal(nn.Memory_createFromAHardwareBuffer, X.ctypes.data) == nn.BAD_DATA


def test_memory_from_a_descriptor():
    memory, view = memory_of(np.arange(6, dtype=np.float32))
    model = Model()
    x, weights = model.operand("float32", [2]), model.operand("float32", [2])
    ok(nn.Model_setOperandValueFromMemory(model.handle, weights, memory, 8, 8))
    model.finish([x], [model.add("MUL", [x, weights, 0], "float32", [2])])
    execution = execution_of(model.compile())
    read_only, _ = memory_of(X, mmap.PROT_READ)
    assert nn.Execution_setOutputFromMemory(execution, 0, None, read_only, 0, 8) == nn.BAD_DATA
    assert nn.Execution_setInputFromMemory(execution, 0, None, memory, 20, 8) == nn.BAD_DATA
    ok(nn.Execution_setInputFromMemory(execution, 0, None, memory, 16, 8))
    ok(nn.Execution_setOutputFromMemory(execution, 0, None, memory, 0, 8))
    nn.Memory_free(memory)
    ok(nn.Execution_compute(execution))
    assert list(view) == [8, 15, 2, 3, 4, 5]


def test_a_file_that_is_too_short_is_not_mapped(tmp_path):
    with (tmp_path / "empty").open("w+b") as file:
        assert refusal(nn.Memory_createFromFd, 8, mmap.PROT_READ, file.fileno(), 0) == nn.BAD_DATA


def test_memory_from_a_description():
    compilation, description = doubling((0, 3)).compile(), get(nn.MemoryDesc_create)
    assert nn.MemoryDesc_finish(description) == nn.BAD_DATA
    assert nn.MemoryDesc_addInputRole(description, compilation, 0, 0) == nn.BAD_DATA
    ok(nn.MemoryDesc_addInputRole(description, compilation, 0, 1))
    assert nn.MemoryDesc_addInputRole(description, compilation, 0, 1) == nn.BAD_DATA
    ok(nn.MemoryDesc_addOutputRole(description, compilation, 0, 1))
    assert nn.MemoryDesc_setDimensions(description, *counted([2, 4])) == nn.BAD_DATA
    ok(nn.MemoryDesc_setDimensions(description, *counted([2, 0])))
    assert refusal(nn.Memory_createFromDesc, description) == nn.BAD_STATE
    ok(nn.MemoryDesc_finish(description))
    source, target = (get(nn.Memory_createFromDesc, description) for _ in range(2))

    stranger = execution_of(doubling().compile())
    assert nn.Execution_setInputFromMemory(stranger, 0, None, source, 0, 0) == nn.BAD_DATA
    execution = execution_of(compilation)
    ok(nn.Execution_setReusable(execution, True))
    assert nn.Execution_setInputFromMemory(execution, 0, None, source, 0, 24) == nn.BAD_DATA
    ok(nn.Execution_setInputFromMemory(execution, 0, None, source, 0, 0))
    ok(nn.Execution_setOutputFromMemory(execution, 0, None, target, 0, 0))
    file, view = memory_of(X)
    assert nn.Execution_compute(execution) == nn.OP_FAILED
    assert nn.Memory_copy(target, file) == nn.BAD_DATA
    ok(nn.Memory_copy(file, source))
    ok(nn.Execution_compute(execution))
    ok(nn.Memory_copy(target, file))
    np.testing.assert_array_equal(view, 2 * X.ravel())
