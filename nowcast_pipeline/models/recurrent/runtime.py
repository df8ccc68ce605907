"""TensorFlow, set up to be quiet and to use one thread: parallel work goes to worker processes."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", TF_ENABLE_ONEDNN_OPTS="0")
# Compiles a fifth sooner than the default level, and these kernels run no slower.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")

import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops as xla

tf.get_logger().setLevel("ERROR")  # one trace per architecture is meant

__all__ = ["tf", "xla"]
