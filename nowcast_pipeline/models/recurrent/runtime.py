"""TensorFlow, set up to be quiet and to use one thread: parallel work goes to worker processes."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", TF_ENABLE_ONEDNN_OPTS="0")

import tensorflow as tf

__all__ = ["tf"]
