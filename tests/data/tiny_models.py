"""Writes tiny models that take a bright square for a face, with the inputs and outputs of the real ones."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save(name, side, nodes, constants, outputs, **notes):
    def tensor(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    initial = [numpy_helper.from_array(np.asarray(value), key) for key, value in constants.items()]
    results = [tensor(*output) for output in outputs.items()]
    graph = helper.make_graph(nodes, name, [tensor("input", [1, 3, side, side])], results, initial)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, notes)
    onnx.save(model, name)


def squares(white, cells):
    """Scores each cell of 8 by how well a bright square of 16 on a dark ground fits round its corner."""
    weights = np.full((1, 3, 32, 32), -1 / (3 * 256 * white), np.float32)
    weights[..., 8:24, 8:24] *= -1
    nodes = [
        helper.make_node("Conv", ["input", "weights"], ["fit"], strides=[8, 8], pads=[16, 16, 8, 8]),
        helper.make_node("Reshape", ["fit", "cells"], ["score"]),
    ]
    return nodes, {"weights": weights, "cells": np.array(cells)}


def yunet():
    nodes, constants = squares(255, [1, 1024, 1])
    nodes.append(helper.make_node("Identity", ["score"], ["cls_8"]))
    for stride in (8, 16, 32):
        count = (256 // stride) ** 2
        constants[f"obj_{stride}"] = np.ones((1, count, 1), np.float32)
        constants[f"bbox_{stride}"] = np.tile(np.float32([0, 0, np.log(3), np.log(3)]), (1, count, 1))
        if stride > 8:
            constants[f"cls_{stride}"] = np.zeros((1, count, 1), np.float32)
    outputs = {name: value.shape for name, value in constants.items() if "_" in name}
    save("face_detection_yunet_2023mar.onnx", 256, nodes, constants, {"cls_8": [1, 1024, 1], **outputs})


def ultralytics():
    nodes, constants = squares(1, [1, 1, 1024])
    y, x = np.mgrid[:256:8, :256:8].reshape(2, -1)
    constants["boxes"] = np.float32([[x, y, 0 * x + 24, 0 * x + 24, 0 * x]])
    nodes.append(helper.make_node("Concat", ["boxes", "score"], ["output0"], axis=1))
    outputs = {"output0": [1, 6, 1024]}
    save("plates.onnx", 256, nodes, constants, outputs, task="detect", names="{0: 'car', 1: 'number plate'}")
    save("other.onnx", 256, nodes, constants, outputs)


yunet()
ultralytics()
